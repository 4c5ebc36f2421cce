import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let git: Self = Command(
        name: "git",
        summary: "Sign commits and tags with cypher",
        examples: gitSetup.examples,
        subcommands: [.gitSetup],
        section: Section.programs
    )

    private static let gitSetup: Self = Command(
        name: "setup",
        summary: "Make git sign and verify through cypher",
        details: """
            Points gpg.program at cypher-gpg, in this repository or for all of yours. git then signs with the key \
            that has your git address, unless user.signingkey or --key names another.

            Where git has no terminal, as under an editor, pinentry asks for the passphrase. After \
            'cypher config set remember 10m', a rebase asks only once.
            """,
        examples: [Example("Set this repository up, and sign a commit", "cypher git setup\ngit commit -S")],
        options: [.global, .gitKey]
    ) { arguments, context in
        let program = Path(try ThisProcess.executablePath()).parent / "cypher-gpg"
        guard try program.exists() else {
            throw Failure(.missingInput, "\(program) is missing", hint: "Make it a link to cypher, or install again.")
        }
        let key: StoredKey? = try arguments.value(.gitKey).map { try context.keyring().ownKey($0) }
        let settings: [(name: String, value: String)] =
            [("gpg.program", program.text), ("gpg.format", "openpgp")]
            + (key.map { [("user.signingkey", $0.fingerprint.description)] } ?? [])
        for (name, value) in settings {
            try setInGit(name, to: value, globally: arguments.has(.global))
            Console.error.note("Set \(name) to \(value).")
        }
        if arguments.has(.home) { Console.note("git passes no --home: set CYPHER_HOME for it") }
        let always: DisplayText = "git config \(arguments.has(.global) ? "--global " : "")commit.gpgsign true"
        let asksEachTime: Bool = (try? context.session().store()).map(Remember.isWorthSuggesting) ?? false
        Console.nextSteps(
            [("Sign one commit:", "git commit -S"), ("Sign them all:", always)]
                + (asksEachTime ? [("Type the passphrase less often:", "cypher config set remember 10m")] : []))
    }

    /// The two calls that git makes to its `gpg.program`.
    static let gpg: Self = Command(
        name: "cypher-gpg",
        summary: "Sign and verify for git, in gpg's place",
        details: "git runs this. 'cypher git setup' tells it to.",
        examples: [Example("Sign, as git does", "cypher-gpg --status-fd=2 -bsau ann@example.org")],
        operands: [.files],
        options: [.statusDescriptor, .localUser, .verify, .ttyName] + .ignored
    ) { arguments, context in
        let status = try GnuPGStatus(descriptor: arguments.value(.statusDescriptor, expected: "a number") { Int32($0) })
        let paths: [String] = arguments.values(.files)
        context.passphrases.allowPinentry(ttyName: arguments.value(.ttyName))
        if arguments.has(.verify) {
            try verifyForGit(signature: arguments.required(.files), data: paths.dropFirst().first, status, context)
        } else {
            try signForGit(as: arguments.required(.localUser), data: paths.first, status, context)
        }
    }
}

private func setInGit(_ name: String, to value: String, globally: Bool) throws {
    let words: [String] = ["config", globally ? "--global" : "--local", "--replace-all", name, value]
    let git = try Subprocess("git", words, input: .nothing, output: .nothing, errors: .pipe)
    let said: Block = try git.errors.map(FileSource.init)?.next() ?? []
    guard try git.wait() != 0 else { return }
    throw Failure(
        .other, "git cannot set \(name): " + String(decoding: said.prefix { $0 != 0x0A }, as: UTF8.self),
        hint: globally ? "See 'git config --global --list'." : "Run this in a repository, or pass --global.")
}

extension [Option] {
    fileprivate static let ignored: [Option] = [
        .flag("sign", short: "s", help: "Always so, unless verifying"),
        .flag("detach-sign", short: "b", help: "Always so"),
        .flag("armor", short: "a", help: "Always so"),
        .value("keyid-format", "FORMAT", help: "Always long"),
    ]
}

private func signForGit(as query: String, data path: String?, _ status: GnuPGStatus, _ context: Context) throws {
    // git keeps what a signer says to itself, and reports only that it failed.
    ThisProcess.sendErrorsToTerminal()
    // To GnuPG, an exclamation mark means this very key or subkey.
    let exact: KeyHandle? = query.last == "!" ? KeyHandle(parsing: String(query.dropLast())) : nil
    let keyring = try context.keyring()
    let key = try gitKey(exact?.description ?? query, in: keyring)
    let secrets: [any PrivateKey] = try keyring.signingKeys(of: [key], only: exact)
    let output: any Sink = try context.output(isPrivate: false).sink
    let time: Time = try Message.sign(
        context.files.source(path), to: output, in: .detached, with: secrets, armor: true, .system)
    for secret in secrets {
        try status.created(by: secret.publicKey, at: time)
        key.warnIfExpiring([secret.publicKey], at: time)
    }
}

private func verifyForGit(signature: String, data path: String?, _ status: GnuPGStatus, _ context: Context) throws {
    var isReported = false
    do {
        let signatures = try DetachedSignatures(reading: context.files.reader(signature))
        let report: VerificationReport = try SignatureCheck(context).run(requiringValidSignature: true) {
            try Message.verify(context.files.source(path), against: signatures, policy: $0, .system)
        } publish: {
            isReported = true
            try status.report($0)
        }
        report.printVerdicts()
    } catch  where !isReported {
        try status.reportUnchecked()
        throw error
    }
}

/// Unless a key is set, git asks for "Name <address>", and the name in a key is often spelled another way.
/// Of several keys with that address, the one that is set as the default signs.
private func gitKey(_ query: String, in keyring: Keyring) throws -> StoredKey {
    let address: String? = UserID(query).address
    if let address, let chosen = try keyring.setting(.defaultKey).map(keyring.ownKey),
        chosen.certificate.addresses.contains(address)
    {
        return chosen
    }
    do {
        return try keyring.ownKey(address ?? query)
    } catch KeyringError.unknownKey {
        throw Failure(
            .missingInput, "git wants to sign as \(query), and you have no such key",
            hint: "Choose one with 'cypher git setup --key KEY'.")
    }
}

extension Operand {
    fileprivate static let files: Operand = .many(
        "FILE", kind: .file, help: "The signature if verifying, then the data")
}

extension Option {
    fileprivate static let global: Option = .flag("global", help: "Set up all of your repositories")
    fileprivate static let gitKey: Option = .value("key", short: "k", "KEY", kind: .key, help: "Sign with this key")
    fileprivate static let statusDescriptor: Option = .value(
        "status-fd", "N", help: "Write status lines to descriptor N")
    fileprivate static let localUser: Option = .value("local-user", short: "u", "KEY", kind: .key, help: "Sign as KEY")
    fileprivate static let verify: Option = .flag("verify", help: "Verify a detached signature")
    fileprivate static let ttyName: Option = .value(
        "ttyname", "TTY", kind: .file, help: "With no terminal, let pinentry ask on this one")
}

/// Those of GnuPG's status lines that git reads (GnuPG's doc/DETAILS).
struct GnuPGStatus {
    private static let unreadable: String = "ERRSIG 0000000000000000 0 0 00 0 4 -"

    private let console: Console?

    init(descriptor: Int32?) throws {
        console = try descriptor.map { Console(try File(inherited: $0, name: "the status descriptor")) }
    }

    /// git does not look for SIG_CREATED on the first line.
    func created(by key: PublicKey, at time: Time) throws {
        let hash: UInt8 = HashAlgorithm.forSigning.id
        try write([
            "BEGIN_SIGNING H\(hash)", "SIG_CREATED D \(key.algorithm.id) \(hash) 00 \(time.seconds) \(key.fingerprint)",
        ])
    }

    /// Reports a signature that could not be checked, because it is damaged or the store does not open.
    func reportUnchecked() throws { try write(["NEWSIG", Self.unreadable, "TRUST_UNDEFINED 0 direct"]) }

    func report(_ findings: VerificationReport) throws {
        if findings.verdicts.isEmpty { try reportUnchecked() }
        for verdict in findings.verdicts {
            let trust: String =
                switch verdict.signer.flatMap({ findings.trustByKey[$0.certificate.fingerprint] }) {
                case .own?: "ULTIMATE"
                case .verified?: "FULLY"
                default: "UNDEFINED"
                }
            // Without a TRUST line, git aborts when it is asked for the trust level.
            try write(["NEWSIG"] + lines(for: verdict) + ["TRUST_\(verdict.isGood ? trust : "UNDEFINED") 0 direct"])
        }
    }

    private func lines(for verdict: Verdict) -> [String] {
        guard let signature = verdict.signature else { return [Self.unreadable] }
        let algorithms = "\(signature.publicKeyAlgorithm.id) \(signature.hashAlgorithm.id) \([signature.type.id].hex)"
        guard let signer = verdict.signer, let keyword = Self.keyword(for: verdict.problem) else {
            let keyID: String = signature.issuer?.keyID.description ?? "0000000000000000"
            let isMissing: Bool = verdict.problem == .unknownKey
            return ["ERRSIG \(keyID) \(algorithms) \(signature.created.seconds) \(isMissing ? 9 : 4) -"]
                + (isMissing ? ["NO_PUBKEY \(keyID)"] : [])
        }
        let valid =
            "VALIDSIG \(signer.key.fingerprint) \(signature.created.date) \(signature.created.seconds) "
            + "\(signature.expires?.seconds ?? 0) \(signature.version) 0 \(algorithms) \(signer.certificate.fingerprint)"
        return ["\(keyword) \(signer.key.fingerprint.keyID) \(Self.escaped(signer.certificate.name))"]
            + (verdict.problem == .doesNotMatch ? [] : [valid])
    }

    /// Returns GnuPG's keyword for the verdict, or nil if the signature is refused for a reason that has none.
    private static func keyword(for problem: SignatureProblem?) -> String? {
        switch problem {
        case nil: "GOODSIG"
        case .doesNotMatch: "BADSIG"
        case .expired: "EXPSIG"
        case .key(let problem): [.expired: "EXPKEYSIG", .revoked: "REVKEYSIG"][KeyStatus(problem)]
        default: nil
        }
    }

    /// Percent signs are escaped as GnuPG does. The console escapes line ends, so a user ID cannot start a status line.
    private static func escaped(_ name: String) -> String {
        name.split(separator: "%", omittingEmptySubsequences: false).joined(separator: "%25")
    }

    private func write(_ lines: [String]) throws {
        try console?.lines(lines.map { "[GNUPG:] \($0)" })
    }
}
