import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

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

    /// Returns a line for each valid signature.
    func verifications(in report: MessageReport) throws -> String {
        noteProblems(in: report)
        return try report.verdicts.filter(\.isGood).compactMap { verdict in
            guard let signature = verdict.signature, let signer = verdict.signer else { return nil }
            signer.certificate.warnOfUncheckedRevocations()
            let names: [String] = try fileNames(supporting: verdict, signature, signer, now: report.time)
            return line(for: signer, at: signature.created, isText: signature.type == .text, files: names)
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
        guard made >= notBefore ?? made, made <= notAfter ?? now else {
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
        return files.filter { $0.keys.certificates.contains { $0.fingerprint == signer.certificate.fingerprint } }.map(
            \.name)
    }

    /// Returns one line of VERIFICATIONS (7.10).
    private func line(for signer: Verdict.Signer, at time: Time, isText: Bool, files: [String]) -> String {
        let key = signer.key.fingerprint
        let details: JSON = ["signers": JSON(files.unique)]
        return "\(time.rfc3339) \(key) \(signer.certificate.fingerprint) mode:\(isText ? "text" : "binary") "
            + details.line + "\n"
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
        let problems: [String] = refusal.report.verdicts.compactMap(\.problem?.description).unique
        let reason: String = problems.isEmpty ? "the message is not signed" : problems.joined(separator: "; ")
        self.init(.noGoodSignature, "no good signature: \(reason)", hint: "Do not rely on the data.")
    }
}
