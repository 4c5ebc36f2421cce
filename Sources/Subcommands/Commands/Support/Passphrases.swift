import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

/// Gets the store's passphrase: from `--passphrase-file` or `CYPHER_PASSPHRASE_FILE`, or else from a prompt.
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
        store.mode == .device || path != nil || store.isUnlocked || (asking && (try? SecretPrompt.available()) != nil)
    }

    /// Returns whether the certificates in `store` can be read without asking the user for anything.
    func canReadWithoutPrompt(_ store: ProtectedStore) -> Bool {
        !store.isPrivacyLocked || isAvailable(for: store, asking: false)
    }

    func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        guard path == nil else { return try authenticateAnew(store, to: purpose) }
        guard let cached = try store.cachedAuthentication() else {
            let typed: Authentication = try authenticateAnew(store, to: purpose)
            Remember.typed(typed, for: store)
            return typed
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
        let authentication: Authentication =
            try path.map { try store.authenticate(passphrase: secret(in: $0)) } ?? ask(toOpen: store, to: purpose)
        reportUpgrade(of: store)
        return authentication
    }

    /// Asks for the passphrase, and again where it was mistyped.
    private func ask(toOpen store: ProtectedStore, to purpose: String) throws -> Authentication {
        let authentication: Authentication? = try SecretPrompt.needed(
            for: "the store's passphrase", or: .passphraseFile
        )
        .secret("Passphrase of your store, to \(purpose)", label: "Passphrase", ifWrong: "That is not the passphrase.")
        {
            do {
                return try store.authenticate(passphrase: $0)
            } catch SealingError.wrongPassphrase {
                return nil
            }
        }
        guard let authentication else { throw SealingError.wrongPassphrase }
        return authentication
    }

    func chooseProtection() throws -> Protection {
        try checkOptions(against: nil)
        codeOutput = try RecoveryCodeOutput(path: firstRecoveryCodePath)
        guard !arguments.has(.noPassphrase) else { return .device(newRecoveryCode: codeOutput != nil) }
        let passphrase: SecretBytes = try firstPassphrase()
        warnIfWeak(passphrase)
        return .standard(passphrase: passphrase, newRecoveryCode: codeOutput != nil)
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

    /// Returns the protection of `mode`, with a new passphrase from the file at `path` or else from a prompt.
    func newProtection(_ mode: Mode, passphraseIn path: String?, newRecoveryCode: Bool = false) throws -> Protection {
        let new: SecretBytes =
            try path.map(newSecret)
            ?? SecretPrompt.needed(for: "a new passphrase", or: .newPassphraseFile).newSecret(
                "New passphrase", label: "Passphrase")
        warnIfWeak(new)
        return mode == .high ? .high(passphrase: new) : .standard(passphrase: new, newRecoveryCode: newRecoveryCode)
    }

    private func warnIfWeak(_ passphrase: SecretBytes) {
        guard passphrase.isEasyToGuess else { return }
        Console.warning(
            "this passphrase is weak: someone with a copy of your disk could guess it. Five random words are much "
                + "safer, and 'cypher store passphrase' changes it.")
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
        if let path { return try newSecret(in: path) }
        guard let prompt = try SecretPrompt.available() else {
            throw Failure(
                .locked, "the new store needs a passphrase, and there is no terminal on which to ask for one",
                hint: "Pass --passphrase-file PATH, or --no-passphrase on a server or in CI.")
        }
        return try prompt.newSecret(
            "One passphrase will protect all the secret keys in your store.\nChoose a passphrase", label: "Passphrase")
    }

    private func newSecret(in path: String) throws -> SecretBytes {
        let passphrase: SecretBytes = try secret(in: path)
        passphrase.warnOfLines(in: path, asNew: "passphrase")
        return passphrase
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
