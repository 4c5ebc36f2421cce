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
    private let arguments: Arguments
    private let files: Files
    /// Where the code of the store that is being set up will go.
    private var codeOutlet: RecoveryCodeOutlet?

    init(_ arguments: Arguments, _ files: Files) throws {
        self.arguments = arguments
        self.files = files
        path = try arguments.value(.passphraseFile) ?? ThisProcess.variable("CYPHER_PASSPHRASE_FILE")
    }

    /// The file with the passphrase, if one is named.
    let path: String?

    /// Refuses `--no-passphrase` where there is one, whether or not the work would have needed it.
    func checkOptions(against store: ProtectedStore?) throws {
        try arguments.exclusive(.noPassphrase, .passphraseFile)
        guard arguments.has(.noPassphrase), let mode = store?.mode, mode.needsPassphrase else { return }
        throw SealingError.modeAlreadyChosen(mode)
    }

    /// Whether `authenticate` has anywhere to get the passphrase of `store` from, without or with a prompt.
    func isAtHand(for store: ProtectedStore, asking: Bool) -> Bool {
        store.mode == .device || path != nil || store.isUnlocked || (asking && Prompt() != nil)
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
    func withPassphrase<Value>(to purpose: String, _ attempt: (SecretBytes) throws -> Value) throws -> Value {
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
        codeOutlet = try RecoveryCodeOutlet(arguments)
        guard !arguments.has(.noPassphrase) else { return .device(newRecoveryCode: codeOutlet != nil) }
        return .standard(passphrase: try firstPassphrase(), newRecoveryCode: codeOutlet != nil)
    }

    func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) throws {
        if let recoveryCode, let codeOutlet {
            codeOutlet.deliverOrWarn(recoveryCode)
        } else if !store.hasRecoveryCode {
            Console.note(
                "no recovery code was made, as there is no terminal and no --recovery-code-out. If you lose "
                    + (store.mode == .device ? "" : "the passphrase or ")
                    + "\(store.deviceSecretFile), a backup is the only way back.")
        }
    }

    /// A mode that needs a passphrase, with the one that is to replace the present one.
    func newProtection(_ mode: Mode, newRecoveryCode: Bool) throws -> Protection {
        let new: SecretBytes =
            try arguments.value(.newPassphraseFile).map(secret)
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
        guard arguments.has(.recoveryCodeOut), arguments.path.dropFirst().first != "store" else { return }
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
