import Keyring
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
        files = try names.map { ($0, try call.certificates([$0])) }
        isVerbose = call.arguments.has(.debug)
    }

    func judge(_ signatures: [DocumentSignature], opening: Decrypter.Opening? = nil) throws -> Verifications {
        let now: Time = .now
        let all: KeyFile = files.reduce(into: KeyFile()) { $0.append($1.keys) }
        var found: [KeyHandle?: [Certificate]] = [:]
        var result: Verifications = Verifications()
        for document in signatures {
            let issuer: KeyHandle? = try? document.parsed.get().issuer
            let candidates: [Certificate] = found[issuer] ?? all.verified(holding: issuer)
            found[issuer] = candidates
            // It is the span that refuses a signature from the future, so that `--not-after` can allow one.
            let made: Time = (try? document.parsed.get().created) ?? now
            let verdict: Verdict = try Verifier(now: max(now, made)) { _ in candidates }
                .verdict(on: document, opening: opening)
            if let problem = verdict.problem {
                result.problems.append(problem.description)
            } else if made < notBefore ?? made || made > notAfter ?? now {
                result.problems.append("it is dated \(made.rfc3339), outside the span of time that is accepted")
            } else if let signer = verdict.signer, verdict.isWithinKeyLifetime {
                result.lines.append(line(for: signer, at: made, isText: verdict.signature?.type == .text))
            } else {
                result.problems.append("it is older than its key, or not older than the key's revocation")
            }
        }
        if isVerbose { for problem in result.problems { Console.note("a signature does not count: \(problem)") } }
        return result
    }

    /// 7.10.
    private func line(for signer: Verdict.Signer, at time: Time, isText: Bool) -> String {
        let key: Fingerprint = signer.key.fingerprint
        let holders: [String] = files.filter { !$0.keys.verified(holding: .fingerprint(key)).isEmpty }.map(\.name)
        let details: JSON = ["signers": JSON(holders.unique)]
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

    func demandGood() throws(Failure) {
        guard lines.isEmpty else { return }
        let reason: String = problems.isEmpty ? "the message is not signed" : problems.unique.joined(separator: "; ")
        throw Failure(.noGoodSignature, "no good signature: \(reason)", hint: "Do not rely on the data.")
    }
}
