import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

/// The programs that stand in for GnuPG's. They have GnuPG's interface and cypher's policy, and never run GnuPG.
package enum GnuPG: String {
    case gpg, gpgv, gpgconf
    /// gpg under the name that `cypher git setup` gives to git.
    case cypherGPG = "cypher-gpg"

    /// The version whose interface this is. Clients choose their options by it.
    static let version: String = "2.2.40"

    /// Returns the program that is meant when cypher is started through a link of this name.
    package init?(linkName name: String) {
        self.init(rawValue: name == "gpg2" || name == "gpgv2" ? String(name.dropLast()) : name)
    }

    /// Returns the installed folder of links that have GnuPG's names.
    package static func folder() throws -> Path { Path(try Helper.path(of: "gnupg/gpg")).parent }

    /// Runs one command line, given without the program's name, and returns the exit status. `passphrases` asks for the
    /// store's passphrase in the usual way. Without `http`, a command that needs it continues in `cypher-net`.
    package func run(_ words: [String], passphrases: () throws -> any PassphraseProvider, http: (any HTTPClient)?)
        -> Int32
    {
        var reporter = Reporter(program: self == .cypherGPG ? "gpg" : rawValue)
        var location = "option-parser"
        do {
            guard self != .gpgconf else { return try Configuration(words).run() }
            let isByGit: Bool = self != .gpgv && Self.isCallByGit(words)
            reporter.speaksAsCypher = isByGit && self == .cypherGPG
            let (options, home, passedOver) = try read(words, isByGit: isByGit)
            func requireNetwork() throws {
                if http == nil { try ThisProcess.replace(with: Helper.path(of: "cypher-net"), words, as: rawValue) }
            }
            if options.has(.receiveKeys) || options.has(.locateKeys) { try requireNetwork() }
            try reporter.follow(options)
            UnrecoverableError.handle { [reporter] error in
                reporter.fail("gpg-exit", error)
                ThisProcess.exit(2)
            }
            if let mistake = options.mistake { throw mistake }
            guard ThisProcess.areArgumentsUTF8 else { throw Failure(.other, "an argument is not UTF-8") }
            for failure in passedOver { reporter.inform("passed over in the option file: \(failure.cause)") }
            // git keeps what a signer says to itself, and reports only that it failed.
            if isByGit, options.has(.sign) { ThisProcess.sendErrorsToTerminal() }

            location = "gpg-exit"
            let work = try self == .gpgv ? Work(ofGPGV: options) : Work(options)
            let questions = try Questions(options, reporter, usual: passphrases(), isUsualStore: !home.hasOwnStore)
            let keyrings = try Keyrings(options, reporter, home, questions, isForGPGV: self == .gpgv)
            if options.has(.encrypt) || options.has(.import), (try? keyrings.store?.mayNeedFreshProofs()) == true {
                try requireNetwork()
            }
            try questions.begin()
            location = work.location
            try work.run(
                Call(
                    options: options, reporter: reporter, home: home, questions: questions, keyrings: keyrings,
                    http: http.map { PoliteClient($0) { _, _ in } }, isByGit: isByGit))
            return 0
        } catch {
            reporter.fail(location, error)
            guard reporter.speaksAsCypher else { return (error as? Reported)?.exitStatus ?? 2 }
            return (error is Reported ? .noGoodSignature : Failure(error).status).rawValue
        }
    }

    /// The command line says where the option file is, and is then read again after it, so that it has the last word.
    private func read(_ words: [String], isByGit: Bool) throws -> (Options, GnuPGHome, passedOver: [Failure]) {
        let options = Options(words)
        var home = try GnuPGHome(named: options.value(.homedir))
        // Many people keep GNUPGHOME set, and their commits are still to be signed from the usual store.
        if self == .cypherGPG, isByGit, home.firstFile(of: "cypher") == nil { home.hasOwnStore = false }
        guard self != .gpgv, !isByGit, options.isValid, !options.has(.noOptions),
            let path = options.value(.options) ?? home.firstFile(of: "gpg.conf")?.text
        else { return (options, home, []) }
        var passedOver: [Failure] = []
        let all = Options(words, after: try OptionLine.all(in: File(path: path))) { passedOver.append($0) }
        return (all, home, passedOver)
    }

    /// Nothing but the form of its two calls tells that the caller is git.
    private static func isCallByGit(_ words: [String]) -> Bool {
        words.starts(with: ["--status-fd=2", "-bsau"])
            || (Set(words.prefix(3)) == ["--keyid-format=long", "--status-fd=1", "--verify"] && words.last == "-")
    }
}

/// What the commands of one call ask for together.
private struct Work {
    /// The word by which a FAILURE line names the work.
    let location: String
    let run: (Call) throws -> Void

    private static let writing: Set<Action> = [.sign, .detachSign, .clearSign, .encrypt, .symmetric]
    private static let listing: Set<Action> = [
        .listKeys, .listSecretKeys, .listSignatures, .checkSignatures, .fingerprint,
    ]

    private init(_ location: String, _ run: @escaping (Call) throws -> Void) {
        self.location = location
        self.run = run
    }

    init(ofGPGV options: Options) throws {
        guard options.actions.allSatisfy({ $0 == .version || $0 == .help }) else {
            throw Failure(.unknownOption, "gpgv only verifies")
        }
        self = options.actions.isEmpty ? Work("verify") { try $0.verify() } : try Work(options)
    }

    init(_ options: Options) throws {
        var actions = Set(options.actions)
        // Beside another command, --fingerprint is an option.
        if actions.count > 1 { actions.remove(.fingerprint) }
        let canBeTried: Bool = actions.subtracting(Self.writing).subtracting(Self.listing)
            .isSubset(of: [.import, .showKeys, .decrypt, .verify, .listPackets])
        guard canBeTried || !options.has(.dryRun) else {
            throw Failure(.unknownOption, "--dry-run is not supported by cypher with this command")
        }
        guard let action = options.actions.first(where: actions.contains) else {
            self.init("decrypt") { try $0.guess() }
            return
        }
        if actions.contains(.version) || actions.contains(.help) {
            self.init("version") { try $0.printVersion() }
        } else if actions.isSubset(of: Self.writing) {
            let encrypting: String = actions.contains(.sign) ? "sign-encrypt" : "encrypt"
            let location: String =
                actions.contains(.encrypt) ? encrypting : actions == [.symmetric] ? "symencrypt" : "sign"
            self.init(location) { try $0.write() }
        } else if actions.isSubset(of: Self.listing) {
            self.init("keylist") { try $0.list() }
        } else if actions.count == 1, let work = Self.work(of: action) {
            self = work
        } else {
            throw Failure(.incompatibleOptions, "conflicting commands")
        }
    }

    private static func work(of action: Action) -> Work? {
        switch action {
        case .decrypt: Work("decrypt") { try $0.decrypt() }
        case .verify: Work("verify") { try $0.verify() }
        case .enarmor: Work("enarmor") { try $0.enarmor() }
        case .dearmor: Work("dearmor") { try $0.dearmor() }
        case .listPackets: Work("list-packets") { try $0.listPackets() }
        case .printDigest: Work("print-md") { try $0.printDigests() }
        case .generateRandom: Work("gen-random") { try $0.generateRandom() }
        case .listConfig: Work("list-config") { try $0.listConfiguration() }
        case .showKeys: Work("import") { try $0.showKeys() }
        case .import: Work("import") { try $0.importKeys() }
        case .receiveKeys: Work("recv-keys") { try $0.receiveKeys() }
        case .locateKeys: Work("locate-keys") { try $0.locateKeys() }
        case .export, .exportSecretKeys, .exportSecretSubkeys: Work("export") { try $0.export() }
        case .exportSSHKey: Work("export-ssh-key") { try $0.exportSSHKey() }
        case .deleteKeys, .deleteSecretKeys, .deleteSecretAndPublicKeys: Work("delete") { try $0.deleteKeys() }
        case .generateKey: Work("genkey") { try $0.generateKeys() }
        case .quickGenerateKey: Work("genkey") { try $0.quickGenerateKey() }
        case .quickAddKey: Work("genkey") { try $0.addSubkey() }
        case .quickSetExpire: Work("keyedit") { try $0.setExpiry() }
        case .quickAddUserID, .quickRevokeUserID, .quickSetPrimaryUserID: Work("keyedit") { try $0.changeUserID() }
        case .quickSignKey, .quickLocalSignKey, .signKey, .localSignKey: Work("keyedit") { try $0.signKey() }
        case .editKey: Work("keyedit") { try $0.editKey() }
        case .importOwnertrust: Work("import-ownertrust") { try $0.importOwnertrust() }
        case .exportOwnertrust: Work("export-ownertrust") { try $0.exportOwnertrust() }
        // Validity is worked out at each use, so there is nothing to bring up to date.
        case .checkTrustDatabase: Work("trustdb") { _ in }
        default: nil
        }
    }
}
