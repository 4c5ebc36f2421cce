import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let sign: Self = Command(
        name: "sign",
        summary: "Sign a file or a text",
        examples: [
            Example("Sign a release", "cypher sign release.tar -o release.tar.sig"),
            Example("Sign a text that stays readable", "cypher sign --clear notice.txt"),
        ],
        operands: [.input],
        options: [.detached, .clear, .inline, .text, .signingKey] + .openPGPOutput,
        section: Section.messages
    ) { arguments, context in
        let form: SignatureForm =
            switch try arguments.exclusive(.detached, .clear, .inline) {
            case .clear?: .cleartext
            case .inline?: .inline
            default: .detached
            }
        try arguments.exclusive(.clear, .binary)
        let input: Progress = try context.files.data(arguments.value(.input), label: "Signing")
        defer { input.stop() }
        let output: OpenPGPOutput =
            form == .cleartext
            ? try OpenPGPOutput(context.output(isPrivate: false), isArmored: true) : try context.openPGPOutput()
        try Message.sign(
            input, to: output.destination.sink, in: form,
            with: context.keyring().signingKeys(named: arguments.values(.signingKey)),
            as: arguments.has(.text) ? .text : .binary, armor: output.isArmored, .system)
        try output.commit()
    }

    static let verify: Self = Command(
        name: "verify",
        summary: "Check a signature",
        details: """
            One good signature is enough: by a named signer, or by any stored key if none is named. The text of a \
            signed message is written only once its signature holds.

            Given x.sig or x.asc where x exists, cypher checks x, and accepts only a detached signature.
            """,
        examples: [
            Example("Check release.tar", "cypher verify release.tar.sig --signer ann@example.org"),
            Example("Check a signed text against a certificate", "cypher verify notice.asc --signer-file ann.asc"),
        ],
        operands: [.input],
        options: [.signature, .signer, .signerFile, .json, .maxDecompressed] + .output,
        section: Section.messages
    ) { arguments, context in
        guard !arguments.has(.json) || arguments.value(.output) != "-" else {
            throw Failure(.incompatibleOptions, "standard output is taken by the JSON", hint: "Name a file with -o.")
        }
        let path: String? = arguments.value(.input)
        let command = VerifyCommand(check: try SignatureCheck(context), context: context)
        if let signature = arguments.value(.signature) {
            try command.verify(path, detached: signature)
        } else if let path, let signed = signedFile(beside: path), try Path(signed).exists() {
            try command.verify(signed, detached: path)
        } else {
            try command.verifyMessage(path)
        }
    }
}

extension Keyring {
    /// Returns the user's keys that `queries` name, or the default key if there is no query.
    func signers(named queries: [String]) throws -> [StoredKey] {
        let named = try queries.map(ownKey).unique(by: \.fingerprint)
        return named.isEmpty ? [try defaultKey()] : named
    }

    /// Returns a private key for each of those signers, and warns of any that expires soon or is risky to use.
    func signingKeys(named queries: [String]) throws -> [any PrivateKey] {
        let keys = try signers(named: queries)
        let privateKeys = try signingKeys(of: keys)
        for (key, privateKey) in zip(keys, privateKeys) {
            key.warnIfExpiring([privateKey.publicKey], at: .now)
            key.certificate.warnOfRisks()
        }
        return privateKeys
    }
}

/// Returns the name of the file that a detached signature at `path` would be over.
private func signedFile(beside path: String) -> String? {
    let stem: Substring = path.dropLast(4)
    let isNamedSo: Bool = [".sig", ".asc"].contains(path.suffix(4).lowercased())
    return isNamedSo && !stem.isEmpty && stem.last != "/" ? String(stem) : nil
}

/// One run of `cypher verify`.
private struct VerifyCommand {
    let check: SignatureCheck
    let context: Context
    private var arguments: Arguments { context.arguments }

    func verify(_ path: String?, detached signaturePath: String) throws {
        guard !arguments.has(.output) else {
            throw Failure(.incompatibleOptions, "a detached signature has no text to write", hint: "Leave -o out.")
        }
        let signatures: DetachedSignatures = try namingFile(signaturePath) {
            try DetachedSignatures(reading: context.files.reader(signaturePath))
        }
        let input: Progress = try context.files.data(path, label: "Verifying")
        defer { input.stop() }
        if let path, !arguments.has(.signature) { Console.note("checking \(path)") }
        try run { try Message.verify(input, against: signatures, policy: $0, .system) }
    }

    func verifyMessage(_ path: String?) throws {
        let input: Progress = try context.files.data(path, label: "Verifying")
        defer { input.stop() }
        let dropsText: Bool = arguments.has(.json) && !arguments.has(.output)
        let output: CheckedOutput? = dropsText ? nil : try context.plaintextOutput()
        let options = ReadingOptions(maxDecompressed: try arguments.bytes(.maxDecompressed))
        do {
            try run {
                try Message.verify(InputReader(reporting: input), to: output, policy: $0, options: options, .system)
            }
        } catch OpenPGPError.unexpected(.detachedSignature, _) {
            throw Failure(
                .missingInput,
                "this is a detached signature, and "
                    + (path.flatMap(signedFile).map { "\($0) is not there" } ?? "the signed file is not named"),
                hint: "Run 'cypher verify FILE --signature SIGFILE'.")
        }
    }

    /// Prints the JSON whatever the verdict.
    private func run(_ operation: (SignaturePolicy) throws -> MessageReport) throws {
        let report: VerificationReport = try check.run(requiringValidSignature: true, operation) {
            if arguments.has(.json) { try Console.output.json($0.json) }
        }
        if !arguments.has(.json) { report.printVerdicts() }
    }
}

extension Option {
    fileprivate static let detached: Option = .flag("detached", short: "b", help: "Write the signature alone (default)")
    fileprivate static let clear: Option = .flag("clear", help: "Write the text, readable, with the signature under it")
    fileprivate static let inline: Option = .flag("inline", help: "Write one message of data and signature")
    fileprivate static let text: Option = .flag("text", short: "t", help: "Sign as text, so that line ends may change")
    fileprivate static let signature: Option = .value(
        "signature", short: "s", "SIGFILE", kind: .file, help: "The detached signature over FILE")
}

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

    var json: JSON { ["valid": .bool(isGood), "signatures": .array(verdicts.map(json))] }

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
    private var stored: StoredSigners?
    private var named: NamedSigners?
    private var trustInNamed: [Fingerprint: Trust] = [:]

    /// Finds the signers now, so that a slip shows before any long work.
    init(_ context: Context) throws {
        let keys: [(query: String, key: StoredKey)] = try context.arguments.values(.signer).map {
            ($0, try context.keyring().key($0))
        }
        let paths: [String] = context.arguments.values(.signerFile)
        namesSigners = !keys.isEmpty || !paths.isEmpty
        let file: KeyFile? = paths.isEmpty ? nil : try context.files.keys(in: paths)
        if !keys.isEmpty {
            let named = try NamedSigners(
                keys.map { ($0.query, $0.key.certificate) }, in: context.keyring(), beside: file)
            for (_, key) in keys { trustInNamed[key.fingerprint] = key.trust }
            self.named = named
            signers = named
        } else if let file {
            signers = FileSigners(file, store: context)
        } else {
            let stored = StoredSigners(in: context.optionalKeyring)
            self.stored = stored
            signers = stored
        }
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
        let report = VerificationReport(
            message: message, trustByKey: stored?.trust ?? trustInNamed, namesSigners: namesSigners)
        for (query, certificate) in named?.withdrawnNames(at: message.time) ?? [] where !report.isGood {
            Console.warning(
                "\(certificate.fingerprint) no longer answers to \(query): that user ID is revoked or not valid")
        }
        report.warnOfRisks()
        try publish(report)
        if isRequired { try report.requireValid() }
        return report
    }
}
