import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Terminal

/// What became of a document's signatures, in words and as JSON.
struct VerificationReport {
    let message: MessageReport
    /// The trust in each signer that is stored. The other signers came from a file.
    let trustByKey: [Fingerprint: Trust]
    let namesSigners: Bool

    var verdicts: [Verdict] { message.verdicts }
    var isGood: Bool { message.hasValidSignature }

    func requireValid() throws(Failure) {
        guard !isGood else { return }
        // A signature that was checked says more than one that could not be.
        guard let decisive = verdicts.first(where: { $0.signer != nil }) ?? verdicts.first else {
            throw Failure(.noGoodSignature, "the message is not signed", hint: "Ask the sender to sign it.")
        }
        throw Failure(
            verdicts.allSatisfy(\.isUnsupported) ? .unsupportedAlgorithm : .noGoodSignature,
            verdicts.count == 1 ? complaint(about: decisive) : "none of the \(verdicts.count) signatures is good",
            choices: verdicts.count == 1 ? [] : verdicts.map(complaint), hint: hint(for: decisive))
    }

    /// Writes the verdicts to standard error. With a signer named, the signatures of others are left out.
    func printVerdicts() {
        let style = Console.error.style
        for verdict in verdicts where !namesSigners || verdict.problem != .unknownKey {
            guard verdict.isGood, let certificate = verdict.signer?.certificate, let made = verdict.signature?.created
            else {
                Console.warning(DisplayText(complaint(about: verdict)))
                continue
            }
            let trust: DisplayText = trustByKey[certificate.fingerprint]?.label(style) ?? "key from a file"
            Console.error.note("\(style.green("Good signature")) from \(certificate.name) (\(trust))")
            Console.error.note(style.dim("  key \(certificate.fingerprint), signed \(made.dateAndTime)"))
            if let revocation = certificate.revocation { Console.note("since then, \(KeyProblem.revoked(revocation))") }
        }
    }

    /// Warns of risks in the keys that made good signatures. It does so beside JSON too.
    func warnOfRisks() {
        let signers: [Certificate] = verdicts.filter(\.isGood).compactMap(\.signer?.certificate)
        for certificate in signers.unique(by: \.fingerprint) { certificate.warnOfRisks() }
    }

    var json: JSON {
        ["valid": .bool(isGood), "signatures": .array(verdicts.map(json))]
    }

    private func json(_ verdict: Verdict) -> JSON {
        let certificate = verdict.signer?.certificate
        let status = if verdict.isGood { "good" } else if verdict.signer == nil { "unknown" } else { "bad" }
        return [
            "status": .string(status),
            "problem": JSON(verdict.problem?.description),
            "fingerprint": JSON(certificate?.fingerprint.description),
            "signingKey": JSON(verdict.signer?.key.fingerprint.description ?? verdict.signature?.issuer?.description),
            "userID": JSON(certificate?.name),
            "trust": JSON(certificate.map { (trustByKey[$0.fingerprint] ?? .unverified).rawValue }),
            "created": JSON(verdict.signature?.created.rfc3339),
        ]
    }

    private func complaint(about verdict: Verdict) -> String {
        let issuer: String = verdict.signature?.issuer.map { "the key \($0)" } ?? "an unnamed key"
        let problem: String = verdict.problem?.description ?? ""
        if let signer = verdict.signer { return "BAD signature in the name of \(signer.certificate.name): \(problem)" }
        guard verdict.problem == .unknownKey else { return "a signature cannot be checked: \(problem)" }
        return "signed by \(issuer), which is " + (namesSigners ? "not a named signer" : "not in the store")
    }

    private func hint(for verdict: Verdict) -> String {
        switch verdict.problem {
        case .unknownKey where namesSigners: "Check whom the data comes from, and that their certificate is current."
        case .unknownKey: "Import the signer's certificate, or pass it with --signer-file CERTFILE."
        case .doesNotMatch: "Do not rely on the data: it is not what was signed."
        case .inFuture: "Check this machine's clock, and the signer's."
        case .key(let problem) where KeyStatus(problem) == .expired: "If the key was renewed, import it again."
        default: "Ask the signer for a new signature."
        }
    }
}

extension Verdict {
    fileprivate var isUnsupported: Bool {
        switch problem {
        case .unreadable(.unsupportedAlgorithm), .key(.unsupportedAlgorithm): true
        default: false
        }
    }
}

/// Runs an operation that checks signatures, against the signers that were named or else against every stored key.
struct SignatureCheck {
    let namesSigners: Bool
    private let signers: any CertificateProvider
    private let stored: StoredSigners?

    /// Finds the signers now, so that a slip shows before any long work.
    init(_ context: Context) throws {
        let named: [(String, StoredKey)] = try context.arguments.values(.signer).map {
            ($0, try context.keyring().key($0))
        }
        let paths: [String] = context.arguments.values(.signerFile)
        namesSigners = !named.isEmpty || !paths.isEmpty
        let file: KeyFile? = paths.isEmpty ? nil : try context.files.keys(in: paths)
        if !named.isEmpty {
            stored = try StoredSigners(named, in: context.keyring(), beside: file)
        } else {
            stored = namesSigners ? nil : StoredSigners(allIn: context.optionalKeyring)
        }
        signers = stored ?? FileSigners(file ?? KeyFile(), store: context)
    }

    /// `publish` gets the verdicts whatever they are. If a required signature is then lacking, this throws.
    func run(
        requiringValidSignature isRequired: Bool, _ operation: (SignaturePolicy) throws -> MessageReport,
        publish: (VerificationReport) throws -> Void = { _ in }
    ) throws -> VerificationReport {
        let message: MessageReport
        do {
            message = try operation(SignaturePolicy(signers: signers, requiresValidSignature: isRequired))
        } catch let refusal as NoValidSignature {
            message = refusal.report
        }
        let report = VerificationReport(message: message, trustByKey: stored?.trust ?? [:], namesSigners: namesSigners)
        for (query, certificate) in stored?.withdrawnNames(at: message.time) ?? [] where !report.isGood {
            Console.warning(
                "\(certificate.fingerprint) no longer answers to \(query): that user ID is revoked or not valid")
        }
        report.warnOfRisks()
        try publish(report)
        if isRequired { try report.requireValid() }
        return report
    }
}
