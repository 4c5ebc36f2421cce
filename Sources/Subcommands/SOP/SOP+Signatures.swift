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
            let sink: any Sink = call.armored(
                .signature, checksum: signatures.contains { $0.body.first != 6 }, to: encoded)
            try sink.write(signatures.encoded)
            try sink.finish()
            try output.write(encoded.contents)
        }
        try Message.verify(
            call.reader(), to: CheckedOutput(), policy: .ignoringSignatures, options: options, .system)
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
