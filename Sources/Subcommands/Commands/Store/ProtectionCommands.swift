import CommandSupport
import Keyring
import Platform
import Primitives
import Sealing
import Terminal

extension Command<Context> {
    static let storePassphrase: Self = Command(
        name: "passphrase",
        summary: "Change the store's passphrase",
        details: "Everything is encrypted again under new keys, wholly or not at all. The recovery code stays valid.",
        examples: [Example("Type the old one, then the new one", "cypher store passphrase")],
        options: [.newPassphraseFile]
    ) { arguments, context in
        let session = try context.session()
        let mode = try session.protectedStore().mode
        guard mode.needsPassphrase else { throw SealingError.noPassphrase }
        let purpose = "change it"
        _ = try session.authenticateAnew(to: purpose)
        let protection = try context.passphrases.newProtection(mode, passphraseIn: arguments.value(.newPassphraseFile))
        try session.reseal(as: protection, to: purpose)
        Console.error.note("The passphrase is changed.")
    }

    static let storeMode: Self = Command(
        name: "mode",
        summary: "Choose what opens your secret keys",
        details: """
            standard: the passphrase. 'cypher unlock' can cache it, and the recovery code sets a new one.

            high: the passphrase, every time. There is no recovery code, so only a backup survives its loss.

            device: this machine alone, for servers and CI.

            Between standard and high the passphrase stays, unless you give a new one.
            """,
        examples: [Example("Ask for the passphrase every time", "cypher store mode high")],
        operands: [.mode],
        options: [.newPassphraseFile, .recoveryCodeOut]
    ) { arguments, context in
        let mode: Mode = try arguments.choice(.mode)
        let unfit: Option? = [.high: .recoveryCodeOut, .device: .newPassphraseFile][mode]
        if let unfit, arguments.has(unfit) { throw arguments.error(.incompatibleOptions([unfit.spelling, "\(mode)"])) }
        let session = try context.session()
        let (store, present) = try session.protectedStore()
        guard mode != present || arguments.has(.newPassphraseFile) || arguments.has(.recoveryCodeOut) else {
            return Console.error.note("The store is already in \(mode) mode.")
        }
        let wantsCode: Bool = mode != .high && (arguments.has(.recoveryCodeOut) || !store.hasRecoveryCode)
        let codeOutput: RecoveryCodeOutput? =
            wantsCode ? try RecoveryCodeOutput(path: arguments.value(.recoveryCodeOut)) : nil
        let purpose = "change its mode"
        _ = try session.authenticateAnew(to: purpose)
        if mode == .high, present != .high {
            let unsaved = try context.keyring().keysWithoutBackup()
            if !unsaved.isEmpty {
                try context.confirm(
                    "move to high mode without a backup",
                    warning: unsaved.backupWarning
                        + " High mode has no recovery code: lose the passphrase or this machine, and nothing is left.")
            }
        }

        let hadPrivacyLock: Bool = store.hasPrivacyLock
        let newPath = arguments.value(.newPassphraseFile)
        let protection: Protection =
            if !mode.needsPassphrase {
                .device(newRecoveryCode: codeOutput != nil)
            } else if present.needsPassphrase, newPath == nil {
                .samePassphrase(mode, newRecoveryCode: codeOutput != nil)
            } else {
                try context.passphrases.newProtection(mode, passphraseIn: newPath, newRecoveryCode: codeOutput != nil)
            }
        let code: SecretBytes? = try session.reseal(as: protection, to: purpose)
        Console.error.note("The store is now in \(mode) mode.")
        if let code { codeOutput?.deliverOrWarn(code) }
        if mode == .device { Console.warning("whoever can run programs as you can now use your secret keys") }
        if hadPrivacyLock, !store.hasPrivacyLock { Console.note("the privacy lock is off, as it needs a passphrase") }
        if !store.hasRecoveryCode { Console.note("there is no recovery code, so a backup is the only way back") }
    }

    static let storeEnclave: Self = Command(
        name: "enclave",
        summary: "Move the store into this machine's TPM, or back",
        details: """
            In a TPM 2.0, the keys that seal yours never leave the chip, and the chip limits how often a passphrase \
            can be guessed. The store then opens with that chip or the recovery code, and with nothing else.

            The TPM is /dev/tpmrm0, unless CYPHER_TPM_TCTI names another.
            """,
        examples: [Example("Use the TPM", "cypher store enclave tpm")],
        operands: [.enclave]
    ) { arguments, context in
        let enclave: EnclaveKind = try arguments.choice(.enclave)
        let place: String = enclave == .tpm ? "the TPM" : "the software enclave"
        let session = try context.session()
        let (store, mode) = try session.protectedStore()
        guard store.enclave != enclave else { return Console.error.note("The store is already in \(place).") }
        try session.reseal(as: .samePassphrase(mode), in: enclave, to: "move it into \(place)")
        Console.error.note("The store is now in \(place).")
        // The move is done, so no error may follow it.
        for key in (try? context.keyring().keysWithSecrets()) ?? [] where enclave != .tpm && !key.secretsInTPM.isEmpty {
            Console.note("the keys of \(key.name) that were made in the TPM stay there, and go on working")
        }
        guard enclave == .tpm, !store.hasRecoveryCode else { return }
        Console.warning("there is no recovery code: if the TPM fails or is cleared, a backup is the only way back")
    }

    static let unlock: Self = Command(
        name: "unlock",
        summary: "Do without the passphrase for a while",
        details: """
            The kernel keeps a key that is derived for this one store, and forgets it when the time is up. Until \
            then, every program that runs as you can use your secret keys. Changing how the store is protected still \
            takes the passphrase.

            After 'cypher config set remember 10m', typing the passphrase for any work does the same.
            """,
        examples: [Example("For an hour", "cypher unlock --for 1h")],
        options: [.duration],
        section: Section.store
    ) { arguments, context in
        let seconds: Int =
            try arguments.value(.duration, expected: "a duration such as 15m") { UnlockCache.seconds(in: $0) } ?? 15
            * 60
        let session = try context.session()
        let (store, mode) = try session.protectedStore()
        guard mode != .device else { return Console.error.note("The store has no passphrase, so it is never locked.") }
        guard mode != .high else { throw SealingError.neverCached }
        try store.unlock(for: seconds, with: session.authenticateAnew(to: "unlock it"))
        Console.error.note("Unlocked for \(arguments.value(.duration) ?? "15m"). 'cypher lock' ends that sooner.")
    }

    static let lock: Self = Command(
        name: "lock",
        summary: "Make the store ask for its passphrase again",
        examples: [Example("Before you leave the desk", "cypher lock")],
        section: Section.store
    ) { _, context in
        do {
            let wasUnlocked: Bool = try UnlockCache(of: context.home())?.drop() ?? false
            Console.error.note(wasUnlocked ? "The store is locked." : "The store was not unlocked.")
        } catch let error as KernelKey.Unavailable {
            Console.note("there is nothing to lock, as \(error)")
        }
    }
}

extension StoreSession {
    /// Returns the store and its mode, and throws if it has not been set up.
    func protectedStore() throws -> (store: ProtectedStore, mode: Mode) {
        guard let store = try store() else { throw SealingError.noStore }
        guard let mode = store.mode else { throw SealingError.noMode }
        return (store, mode)
    }
}

extension Operand {
    fileprivate static let mode: Operand = .required(
        "MODE", kind: .cases(of: Mode.self), help: "standard, high or device")
    fileprivate static let enclave: Operand = .required(
        "ENCLAVE", kind: .cases(of: EnclaveKind.self), help: "software or tpm")
}

extension Option {
    fileprivate static let duration: Option = .value("for", "DURATION", help: "How long, such as 90s or 2h (15m)")
}
