import CommandSupport
import Keyring
import Primitives
import Sealing
import Terminal

extension Command<Context> {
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
        let keyring: Keyring = try context.keyring()
        let (store, present) = try keyring.session.protectedStore()
        guard mode != present || arguments.has(.newPassphraseFile) || arguments.has(.recoveryCodeOut) else {
            return Console.error.note("The store is already in \(mode) mode.")
        }
        let wantsCode: Bool = mode != .high && (arguments.has(.recoveryCodeOut) || !store.hasRecoveryCode)
        let outlet: RecoveryCodeOutlet? = wantsCode ? try RecoveryCodeOutlet(arguments) : nil
        let purpose: String = "change its mode"
        _ = try keyring.session.authenticateAnew(to: purpose)
        if mode == .high, present != .high { try context.confirmHighMode(for: keyring.keysWithoutBackup()) }

        let hadPrivacyLock: Bool = store.hasPrivacyLock
        let protection: Protection = try context.protection(mode, after: present, newRecoveryCode: outlet != nil)
        let code: SecretBytes? = try keyring.session.reseal(as: protection, to: purpose)
        Console.error.note("The store is now in \(mode) mode.")
        if let code { outlet?.deliverOrWarn(code) }
        if mode == .device { Console.warning("whoever can run programs as you can now use your secret keys") }
        if hadPrivacyLock, !store.hasPrivacyLock { Console.note("the privacy lock is off, as it needs a passphrase") }
        if !store.hasRecoveryCode { Console.note("there is no recovery code, so a backup is the only way back") }
    }
}

extension Context {
    fileprivate func confirmHighMode(for keysWithoutBackup: [StoredKey]) throws {
        guard !keysWithoutBackup.isEmpty else { return }
        try confirm(
            "move to high mode without a backup",
            warning: keysWithoutBackup.backupWarning
                + " High mode has no recovery code: lose the passphrase or this machine, and nothing is left.")
    }

    fileprivate func protection(_ mode: Mode, after present: Mode, newRecoveryCode: Bool) throws -> Protection {
        guard mode.needsPassphrase else { return .device(newRecoveryCode: newRecoveryCode) }
        guard present.needsPassphrase, !arguments.has(.newPassphraseFile) else {
            return try passphrases.newProtection(mode, newRecoveryCode: newRecoveryCode)
        }
        return .samePassphrase(mode, newRecoveryCode: newRecoveryCode)
    }
}

extension Operand {
    fileprivate static let mode: Operand = .required(
        "MODE", kind: .cases(of: Mode.self), help: "standard, high or device")
}
