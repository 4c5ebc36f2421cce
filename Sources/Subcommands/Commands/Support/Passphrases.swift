import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

/// Gets the store's passphrase: from `--passphrase-file` or `CYPHER_PASSPHRASE_FILE`, or else from the terminal.
/// Where no file is named, the unlock cache comes first.
final class Passphrases: PassphraseProvider {
    /// The file with the passphrase, if one is named.
    let path: String?
    private let arguments: Arguments
    private let files: Files
    /// The file for the recovery code of a store that this command sets up.
    private let firstRecoveryCodePath: String?
    /// Where the recovery code of the store that is being set up will go.
    private var codeOutput: RecoveryCodeOutput?

    /// `declared` are the command's options. One that cannot set a store up has its own use for `--recovery-code-out`.
    init(_ arguments: Arguments, declared: [Option], _ files: Files) throws {
        path = try arguments.value(.passphraseFile) ?? ThisProcess.variable("CYPHER_PASSPHRASE_FILE")
        self.arguments = arguments
        self.files = files
        let canSetUp = [Option].setUp.allSatisfy(declared.contains)
        firstRecoveryCodePath = canSetUp ? arguments.value(.recoveryCodeOut) : nil
    }

    /// Refuses `--no-passphrase` where there is one, whether or not the work would have needed it.
    func checkOptions(against store: ProtectedStore?) throws {
        try arguments.exclusive(.noPassphrase, .passphraseFile)
        guard arguments.has(.noPassphrase), let mode = store?.mode, mode.needsPassphrase else { return }
        throw SealingError.modeAlreadyChosen(mode)
    }

    /// Returns whether `authenticate` has a source for the passphrase of `store`. A prompt counts only if `asking`.
    func isAvailable(for store: ProtectedStore, asking: Bool) -> Bool {
        store.mode == .device || path != nil || store.isUnlocked || (asking && Prompt() != nil)
    }

    /// Returns whether the certificates in `store` can be read without asking the user for anything.
    func canReadWithoutPrompt(_ store: ProtectedStore) -> Bool {
        !store.isPrivacyLocked || isAvailable(for: store, asking: false)
    }

    func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        guard path == nil, let cached = try store.cachedAuthentication() else {
            return try authenticateAnew(store, to: purpose)
        }
        try reviewOptions(against: store)
        return cached
    }

    func authenticateAnew(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        try reviewOptions(against: store)
        guard store.mode?.needsPassphrase == true else {
            if arguments.has(.passphraseFile) { Console.warning("this store has no passphrase, so none was used") }
            return try store.authenticate(passphrase: nil)
        }
        let authentication = try withPassphrase(to: purpose) { try store.authenticate(passphrase: $0) }
        reportUpgrade(of: store)
        return authentication
    }

    /// Gives `attempt` the passphrase, and asks again where it was mistyped.
    private func withPassphrase<Value>(to purpose: String, _ attempt: (SecretBytes) throws -> Value) throws -> Value {
        if let path { return try attempt(secret(in: path)) }
        let prompt: Prompt = try .needed(for: "the store's passphrase", or: .passphraseFile)
        let question: DisplayText = "Passphrase of your store, to \(purpose): "
        for _ in 1..<Prompt.tries {
            do {
                return try attempt(prompt.secret(question))
            } catch SealingError.wrongPassphrase {
                try prompt.say("That is not the passphrase.")
            }
        }
        return try attempt(prompt.secret(question))
    }

    func chooseProtection() throws -> Protection {
        try checkOptions(against: nil)
        codeOutput = try RecoveryCodeOutput(path: firstRecoveryCodePath)
        guard !arguments.has(.noPassphrase) else { return .device(newRecoveryCode: codeOutput != nil) }
        return .standard(passphrase: try firstPassphrase(), newRecoveryCode: codeOutput != nil)
    }

    func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) throws {
        if let recoveryCode, let codeOutput {
            codeOutput.deliverOrWarn(recoveryCode)
        } else if !store.hasRecoveryCode {
            Console.note(
                "no recovery code was made, as there is no terminal and no --recovery-code-out. If you lose "
                    + (store.mode == .device ? "" : "the passphrase or ")
                    + "\(store.deviceSecretFile), a backup is the only way back.")
        }
    }

    /// Returns the protection of `mode`, with a new passphrase from the file at `path` or else from the terminal.
    func newProtection(_ mode: Mode, passphraseIn path: String?, newRecoveryCode: Bool = false) throws -> Protection {
        let new: SecretBytes =
            try path.map(secret)
            ?? Prompt.needed(for: "a new passphrase", or: .newPassphraseFile).newSecret("New passphrase")
        return mode == .high ? .high(passphrase: new) : .standard(passphrase: new, newRecoveryCode: newRecoveryCode)
    }

    private func reportUpgrade(of store: ProtectedStore) {
        switch store.upgrade {
        case .done where store.summary.hasUnprovenRecoveryCode:
            Console.note(StoreSummary.unprovenCodeAdvice)
        case .droppedRecoveryKey:
            Console.warning(
                "the store's recovery key was changed without the passphrase, so someone else may have written its "
                    + "files. That key has been removed. Check 'cypher store status', and change the passphrase.")
        case .failed(let error):
            Console.warning("the store could not be upgraded, so the passphrase does not guard its header: \(error)")
        case .done, nil: break
        }
    }

    private func reviewOptions(against store: ProtectedStore) throws {
        try checkOptions(against: store)
        guard firstRecoveryCodePath != nil else { return }
        Console.note("the store is already set up, so no recovery code is made: see 'cypher store recovery-code'")
    }

    private func firstPassphrase() throws -> SecretBytes {
        if let path { return try secret(in: path) }
        guard let prompt = Prompt() else {
            throw Failure(
                .locked, "the new store needs a passphrase, and there is no terminal on which to ask for one",
                hint: "Pass --passphrase-file PATH, or --no-passphrase on a server or in CI.")
        }
        try prompt.say("One passphrase will protect all the secret keys in your store.")
        return try prompt.newSecret("Choose a passphrase")
    }

    private func secret(in path: String) throws -> SecretBytes {
        let passphrase: SecretBytes = try Password(reading: files.open(path)).secret
        guard !passphrase.isEmpty else { throw SealingError.emptyPassphrase }
        return passphrase
    }
}

extension Keyring {
    /// Makes a keyring that has no passphrase and never asks for one.
    convenience init(unattendedIn home: Home) { self.init(StoreSession(home: home, passphrases: FixedPassphrase())) }
}

/// Where a new recovery code goes, which is the file of `--recovery-code-out` or else the terminal. It never goes to a
/// standard stream, which may be a log.
enum RecoveryCodeOutput {
    case file(OutputFile, path: String)
    case terminal(Prompt)

    /// Returns nil if there is neither a path nor a terminal. The file is opened now, so that no code is made that
    /// cannot be delivered.
    init?(path: String?) throws {
        if let path {
            guard try !Path(path).exists() || FileIdentity(path: path) == nil else {
                throw Failure(.outputExists, "\(path) exists", hint: "Name a new file for the recovery code.")
            }
            self = .file(try OutputFile(path: path, replacing: false, isPrivate: true), path: path)
        } else if let prompt = Prompt() {
            self = .terminal(prompt)
        } else {
            return nil
        }
    }

    func deliver(_ code: SecretBytes) throws {
        switch self {
        case .file(let file, let path):
            try file.write(SecretBytes(joining: [code, [0x0A]]).block)
            try file.commit(durably: true)
            Console.note("the recovery code is in \(path). Keep it away from this machine.")
        case .terminal(let prompt):
            try prompt.say("\nThis recovery code opens your store if you lose the passphrase or the device secret:\n")
            try prompt.show(code, after: "    ")
            try prompt.say("\nWrite it down and keep it away from this machine. It is not shown again.\n")
        }
    }

    /// Delivers a code that came with a change. It only warns of a failure, since the change itself has succeeded.
    func deliverOrWarn(_ code: SecretBytes) {
        do {
            try deliver(code)
        } catch {
            Console.warning("the recovery code is lost (\(error)). Make another with 'cypher store recovery-code'.")
        }
    }
}

/// Gets the passwords of messages and exported keys: from `--password-file`, or else from the terminal.
final class Passwords {
    private let paths: [String]
    private let files: Files
    /// The files' passwords, which are read only once, since a file may be a pipe.
    private var read: [Password]?
    private var keyPasswords: KeyPasswords?

    init(paths: [String], _ files: Files) {
        self.paths = paths
        self.files = files
    }

    /// Returns the passwords to protect something with. `subject` completes "a password for".
    func new(for subject: String, alsoAsking isAsked: Bool = false) throws -> [SecretBytes] {
        let given: [SecretBytes] = try passwordFiles().map(\.secret)
        guard !given.contains(where: \.isEmpty) else {
            throw Failure(.badData, "the password file is empty", hint: "Put a password in it.")
        }
        guard given.isEmpty || isAsked else { return given }
        let prompt: Prompt = try .needed(for: "a password for \(subject)", or: .passwordFile)
        return given + [try prompt.newSecret("Choose a password for \(subject)")]
    }

    /// Returns the one new password of a command that takes at most one password file.
    func one(for subject: String) throws -> SecretBytes { try new(for: subject)[0] }

    /// Returns what opens a message: the files' passwords, or else a prompt if the message takes a password.
    func decryptionKeys() throws -> DecryptionKeys {
        var keys = DecryptionKeys()
        keys.passwords = try passwordFiles()
        if keys.passwords.contains(where: \.secret.isEmpty) { Console.warning("the password file is empty") }
        keys.askPassword = { wrong in
            guard wrong < Prompt.tries, let prompt = Prompt() else { return nil }
            if wrong > 0 { try prompt.say("That is not the password.") }
            return try prompt.secret("Password of the message: ")
        }
        return keys
    }

    /// Opens a secret key that is being imported.
    func unlock(_ packet: SecretKeyPacket, of certificate: Certificate) throws -> SecretKey {
        try open(certificate) { try known().open(packet, with: $0) }
    }

    /// Gives `attempt` passwords for a secret key until it has a result. One that has opened a key is tried first.
    func open<Value>(_ certificate: Certificate, by attempt: (SecretBytes) throws -> Value?) throws -> Value {
        if let value = try known().first(by: attempt) { return value }
        if paths.isEmpty {
            let name: String = certificate.name
            let prompt: Prompt = try .needed(for: "the password of the secret key of \(name)", or: .passwordFile)
            for _ in 0..<Prompt.tries {
                let typed = Password(typed: try prompt.secret("Password of the secret key of \(name): "))
                if let value = try known().first(typed: typed, by: attempt) { return value }
                try prompt.say("That is not the password.")
            }
        }
        throw OpenPGPError.wrongKeyPassword(certificate.fingerprint)
    }

    private func known() throws -> KeyPasswords {
        let known: KeyPasswords = try keyPasswords ?? KeyPasswords(passwordFiles(), .system)
        keyPasswords = known
        return known
    }

    private func passwordFiles() throws -> [Password] {
        let all: [Password] = try read ?? paths.map { try Password(reading: files.open($0)) }
        read = all
        return all
    }
}
