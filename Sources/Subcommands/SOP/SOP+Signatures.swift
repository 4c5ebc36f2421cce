import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// The draft defines this in 5.4.1.
    static let sign: Command<Void> = command(
        "sign", "Make detached signatures", usage: "ann.key < notes.txt > notes.txt.asc", operands: [.keyFiles],
        options: [.noArmor, .micalgOut, .keyPasswords, .signAs]
    ) { arguments, call in
        let micalg: SideOutput? = try call.sideOutput(.micalgOut)
        let signers: [any PrivateKey] = try call.signers(arguments.values(.keyFiles))
        let input: any Source = try micalg == nil ? call.input() : MIMETextCheck(call.input())
        try Message.sign(
            input, to: call.output().sink, in: .detached, with: signers, as: call.format, armor: call.isArmored, .system
        )
        try micalg?.write(text: "pgp-" + HashAlgorithm.forSigning.textName.lowercased())
    }

    /// The draft defines this in 5.4.2.
    static let verify: Command<Void> = command(
        "verify", "Check detached signatures", usage: "notes.txt.asc ann.cert < notes.txt",
        operands: [.signatures, .certificateFiles], options: [.notBefore, .notAfter]
    ) { arguments, call in
        let rule = try VerificationRule(call, signers: arguments.values(.certificateFiles))
        let signatures = try DetachedSignatures(reading: call.reader(arguments.required(.signatures)))
        let policy: SignaturePolicy = rule.policy(requiringValidSignature: true)
        let report: MessageReport
        do {
            report = try Message.verify(call.input(), against: signatures, policy: policy, .system)
        } catch let refusal as NoValidSignature {
            rule.noteProblems(in: refusal.report)
            throw refusal
        }
        try File.standardOutput.write(Array(rule.verifications(in: report).utf8))
    }

    /// The draft defines this in 5.4.7.
    static let inlineSign: Command<Void> = command(
        "inline-sign", "Make a signed message", usage: "--as clearsigned ann.key < notes.txt > signed.asc",
        operands: [.keyFiles], options: [.noArmor, .keyPasswords, .inlineForm]
    ) { arguments, call in
        let isCleartext: Bool = arguments.value(.inlineForm) == "clearsigned"
        guard !isCleartext || call.isArmored else {
            throw arguments.error(.incompatibleOptions(["--as=clearsigned", "--no-armor"]))
        }
        let signers: [any PrivateKey] = try call.signers(arguments.values(.keyFiles))
        try Message.sign(
            call.input(), to: call.output().sink, in: isCleartext ? .cleartext : .inline, with: signers,
            as: call.format, armor: call.isArmored, .system)
    }

    /// The draft defines this in 5.4.6.
    static let inlineVerify: Command<Void> = command(
        "inline-verify", "Check a signed message, and write its data", usage: "ann.cert < signed.asc",
        operands: [.certificateFiles], options: [.notBefore, .notAfter, .verificationsOut]
    ) { arguments, call in
        let output: SideOutput? = try call.sideOutput(.verificationsOut)
        let rule = try VerificationRule(call, signers: arguments.values(.certificateFiles))
        let options: ReadingOptions = .sop { report in
            let lines: String = try rule.verifications(in: report)
            try output?.write(text: lines)
        }
        try Message.verify(
            call.reader(), to: CheckedOutput(), policy: rule.policy(requiringValidSignature: true),
            options: options, .system)
    }

    /// The draft defines this in 5.4.5.
    static let inlineDetach: Command<Void> = command(
        "inline-detach", "Split a signed message into data and signatures, checking nothing",
        usage: "--signatures-out notes.sig < signed.asc > notes.txt", options: [.noArmor, .signaturesOut]
    ) { arguments, call in
        let output: SideOutput = try Indirect.output(arguments.required(.signaturesOut))
        let options: ReadingOptions = .sop { report in
            let signatures: [Packet] = report.signaturePackets
            guard !signatures.isEmpty else {
                throw Failure(.badData, "the message is not signed", hint: "Ask the sender to sign it.")
            }

            let encoded = MemorySink()
            let checksum: Bool = signatures.contains { $0.body.first != 6 }
            try encoded.armored(if: call.isArmored, .signature, checksum: checksum).finish(with: signatures)
            try output.write(encoded.contents)
        }
        try Message.verify(call.reader(), to: CheckedOutput(), policy: .ignoringSignatures, options: options, .system)
    }
}

extension Option {
    fileprivate static let micalgOut: Option = .value(
        "micalg-out", "MICALG", kind: .file, help: "Write the name of the hash, as PGP/MIME wants it, to this file")

    fileprivate static let inlineForm: Option = .value(
        "as", "FORM", kind: .choice(["binary", "text", "clearsigned"]),
        help: "Sign as binary (default), as UTF-8 text, or as text that stays readable")

    fileprivate static let signaturesOut: Option = .value(
        "signatures-out", "SIGNATURES", kind: .file, help: "Write the signatures to this file")
}

extension Operand {
    fileprivate static let signatures: Operand = .required("SIGNATURES", kind: .file, help: "The file of signatures")
}

/// Passes a stream on, and throws where it is not in the form that PGP/MIME signs (RFC 3156, 3).
final class MIMETextCheck: Source {
    private static let failure: Failure = Failure(
        .expectedText, "the input is not 7-bit text with CRLF line ends and no blanks before them",
        hint: "Encode it as quoted-printable or base64 first.")

    private let upstream: any Source
    private var previous: UInt8 = 0x0A

    init(_ upstream: any Source) { self.upstream = upstream }

    func next() throws -> Block? {
        guard let block = try upstream.next() else {
            guard previous != 0x0D, !isAfterBlank else { throw Self.failure }
            return nil
        }
        for byte in block {
            let isInLineEnd: Bool = previous == 0x0D
            guard (1..<0x80).contains(byte), isInLineEnd == (byte == 0x0A), byte != 0x0D || !isAfterBlank else {
                throw Self.failure
            }
            previous = byte
        }
        return block
    }

    private var isAfterBlank: Bool { previous == 0x20 || previous == 0x09 }
}

/// The signers and the span of time that a caller accepts.
struct VerificationRule {
    private let files: [(name: String, keys: KeyFile)]
    private let notBefore: Time?
    /// The end of the span. Nil stands for the time at which the input has ended, since it may be signed while it is
    /// read.
    private let notAfter: Time?
    private let isVerbose: Bool

    init(_ call: SOPCall, signers names: [String], from: Option = .notBefore, until: Option = .notAfter) throws {
        notBefore = call.arguments.has(from) ? try call.arguments.date(from, open: Time(seconds: 0)) ?? .now : nil
        notAfter = try call.arguments.date(until, open: Time(seconds: Int(UInt32.max)))
        files = try call.signerFiles(names)
        isVerbose = call.arguments.has(.debug)
    }

    func policy(requiringValidSignature isRequired: Bool) -> SignaturePolicy {
        let all: KeyFile = files.reduce(into: KeyFile()) { $0.append($1.keys) }
        var policy = SignaturePolicy(signers: FileSigners(all), requiresValidSignature: isRequired)
        // It is the span that refuses a signature from the future, so that `--not-after` can allow one.
        policy.acceptsFutureDates = true
        policy.furtherRule = objection
        return policy
    }

    /// Returns a line of VERIFICATIONS (7.10) for each valid signature.
    func verifications(in report: MessageReport) throws -> String {
        noteProblems(in: report)
        return try report.verdicts.filter(\.isGood).compactMap { verdict in
            guard let signature = verdict.signature, let signer = verdict.signer else { return nil }
            signer.certificate.warnOfUncheckedRevocations()
            let names: [String] = try fileNames(supporting: verdict, signature, signer, now: report.time)
            let details: JSON = ["signers": JSON(names.unique)]
            let mode: String = signature.type == .text ? "text" : "binary"
            let keys = "\(signer.key.fingerprint) \(signer.certificate.fingerprint)"
            return "\(signature.created.rfc3339) \(keys) mode:\(mode) " + details.line + "\n"
        }.joined()
    }

    func noteProblems(in report: MessageReport) {
        guard isVerbose else { return }
        for problem in report.verdicts.compactMap(\.problem) { Console.note("a signature does not count: \(problem)") }
    }

    /// Returns why the draft's further rules refuse a signature (13.1), or nil if they do not.
    private func objection(to signature: Signature, by signer: Verdict.Signer, now: Time) -> String? {
        let made: Time = signature.created
        let primary: PublicKey = signer.certificate.primaryKey
        guard !primary.isTooShort else { return KeyProblem.tooShort(primary.algorithmName).description }
        let isTooOld: Bool = if let notBefore { made < notBefore } else { false }
        guard !isTooOld, made <= notAfter ?? now else {
            return "it is dated \(made.rfc3339), outside the span of time that is accepted"
        }
        return signer.existed(at: made, now: max(now, made))
            ? nil : "it is older than its key, or not older than the key's revocation"
    }

    /// Returns the files whose own copies of the signer's certificate make the signature valid. Where it takes several
    /// files together, they are those with a part of that certificate.
    private func fileNames(supporting verdict: Verdict, _ signature: Signature, _ signer: Verdict.Signer, now: Time)
        throws -> [String]
    {
        guard files.count > 1 else { return files.map(\.name) }
        let alone: [String] = try files.filter { file in
            try file.keys.verified(holding: .fingerprint(signer.key.fingerprint)).contains { copy in
                verdict.isSupported(by: copy, now: max(now, signature.created))
                    && objection(to: signature, by: Verdict.Signer(certificate: copy, key: signer.key), now: now) == nil
            }
        }.map(\.name)
        guard alone.isEmpty else { return alone }
        let fingerprint = signer.certificate.fingerprint
        return files.filter { $0.keys.certificates.contains { $0.fingerprint == fingerprint } }.map(\.name)
    }
}

extension Verdict.Signer {
    /// Returns whether the signing key and its primary key existed, unrevoked, in this very second. The policy by
    /// itself allows for clocks that differ.
    fileprivate func existed(at time: Time, now: Time) -> Bool {
        guard let valid = try? certificate.validated(at: time, now: now) else { return false }
        let used: [BoundKey] = [valid.primaryKey] + valid.subkeys.filter { $0.key.fingerprint == key.fingerprint }
        return used.allSatisfy { bound in
            if let revocation = bound.revocation, revocation.time <= time { return false }
            return bound.key.created <= time
        }
    }
}

extension Failure {
    /// The reasons name no key, which would invite the user to go and fetch it (13.1.1).
    init(refusing refusal: NoValidSignature) {
        // A signature that this machine cannot check may well be good.
        for case .unreadable(let error)? in refusal.report.verdicts.map(\.problem) where error.isUnavailable {
            self.init(error)
            return
        }
        let problems: [String] = refusal.report.verdicts.compactMap(\.problem?.description).unique
        let reason: String = problems.isEmpty ? "the message is not signed" : problems.joined(separator: "; ")
        self.init(.noGoodSignature, "no good signature: \(reason)", hint: "Do not rely on the data.")
    }
}
