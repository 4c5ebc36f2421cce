import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

/// The signers and the span of time that a caller accepts.
struct VerificationRule {
    private let files: [(name: String, keys: KeyFile)]
    private let notBefore: Time?
    /// Nil is the time at which the input has ended, since it may be signed while it is read.
    private let notAfter: Time?
    private let isVerbose: Bool

    init(_ call: SOPCall, signers names: [String], from: Option = .notBefore, until: Option = .notAfter) throws {
        notBefore = call.arguments.has(from) ? try call.arguments.date(from, open: Time(seconds: 0)) ?? .now : nil
        notAfter = try call.arguments.date(until, open: Time(seconds: Int(UInt32.max)))
        files = try call.signerFiles(names)
        isVerbose = call.arguments.has(.debug)
    }

    func judge(_ signatures: [DocumentSignature], opening: Decrypter.Opening? = nil) throws -> Verifications {
        let now: Time = .now
        let all: KeyFile = files.reduce(into: KeyFile()) { $0.append($1.keys) }
        let revocations = KnownRevocations(in: all)
        var found: [KeyHandle?: [Certificate]] = [:]
        var result = Verifications()
        for document in signatures {
            let issuer: KeyHandle? = try? document.parsed.get().issuer
            let candidates: [Certificate] = try found[issuer] ?? all.verified(holding: issuer)
            found[issuer] = candidates
            // It is the span that refuses a signature from the future, so that `--not-after` can allow one.
            let made: Time = (try? document.parsed.get().created) ?? now
            func judge(by certificates: [Certificate]) throws -> (verdict: Verdict, problem: String?) {
                let verifier = Verifier(
                    now: max(now, made), certificates: { _ in certificates },
                    hardRevocation: { try revocations.hardRevocation(of: $0, store: nil) })
                let verdict: Verdict = try verifier.verdict(on: document, opening: opening)
                return (verdict, objection(to: verdict, made: made, now: now))
            }
            let good: [Verdict] = try candidates.map { try judge(by: [$0]) }.filter { $0.problem == nil }.map(\.verdict)
            let signers: [Certificate] = good.compactMap(\.signer?.certificate)
            let (verdict, problem) = try judge(by: signers.isEmpty ? candidates : signers)
            guard problem == nil, let signer = verdict.signer else {
                result.problems.append(problem ?? "")
                continue
            }
            signer.certificate.warnOfUncheckedRevocations()
            let names: [String] = try fileNames(holding: signers, of: signer) { try judge(by: $0).problem == nil }
            result.lines.append(line(for: signer, at: made, isText: verdict.signature?.type == .text, files: names))
        }
        if isVerbose { for problem in result.problems { Console.note("a signature does not count: \(problem)") } }
        return result
    }

    /// Why a signature does not count: by the policy, or by the draft's further rules (13.1).
    private func objection(to verdict: Verdict, made: Time, now: Time) -> String? {
        if let problem = verdict.problem { return problem.description }
        if let primary = verdict.signer?.certificate.primaryKey, primary.isTooShort {
            return KeyProblem.tooShort(primary.algorithmName).description
        }
        if made < notBefore ?? made || made > notAfter ?? now {
            return "it is dated \(made.rfc3339), outside the span of time that is accepted"
        }
        let isInTime: Bool = verdict.isWithinKeyLifetime(now: max(now, made))
        return isInTime ? nil : "it is older than its key, or not older than the key's revocation"
    }

    /// The files whose own copies of `signers` make the signature good. Where it takes several files together, they
    /// are those with a part of the signer's certificate.
    private func fileNames(
        holding signers: [Certificate], of signer: Verdict.Signer, isGood: ([Certificate]) throws -> Bool
    ) throws -> [String] {
        let wanted: Set<Fingerprint> = Set(signers.map(\.fingerprint))
        let alone: [String] = try files.filter { file in
            let copies: [Certificate] = try file.keys.verified(holding: .fingerprint(signer.key.fingerprint))
            return try isGood(copies.filter { wanted.contains($0.fingerprint) })
        }.map(\.name)
        guard alone.isEmpty else { return alone }
        return files.filter { $0.keys.certificates.contains { $0.fingerprint == signer.certificate.fingerprint } }.map(
            \.name)
    }

    /// 7.10.
    private func line(for signer: Verdict.Signer, at time: Time, isText: Bool, files: [String]) -> String {
        let key: Fingerprint = signer.key.fingerprint
        let details: JSON = ["signers": JSON(files.unique)]
        return "\(time.rfc3339) \(key) \(signer.certificate.fingerprint) mode:\(isText ? "text" : "binary") "
            + details.line + "\n"
    }
}

struct Verifications {
    fileprivate var lines: [String] = []
    /// They name no key, which would invite the user to go and fetch it (13.1.1).
    fileprivate var problems: [String] = []

    /// A line for each good signature.
    var text: String { lines.joined() }

    func requireValid() throws(Failure) {
        guard lines.isEmpty else { return }
        let reason: String = problems.isEmpty ? "the message is not signed" : problems.unique.joined(separator: "; ")
        throw Failure(.noGoodSignature, "no good signature: \(reason)", hint: "Do not rely on the data.")
    }
}
