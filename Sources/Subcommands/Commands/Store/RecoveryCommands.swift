import Backup
import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Sealing
import Terminal

extension Command<Context> {
    static let storeRecoveryCode: Self = Command(
        name: "recovery-code",
        summary: "Make a new recovery code, and end the old one",
        details: "With a copy of the store, the code opens everything on any machine. Keep the two apart.",
        examples: [Example("Show a new code on the terminal", "cypher store recovery-code")],
        options: [.recoveryCodeOut]
    ) { arguments, context in
        let session = try context.session()
        let mode = try session.protectedStore().mode
        guard mode != .high else {
            throw Failure(
                .incompatibleOptions, "a store in high mode has no recovery code",
                hint: "Keep a backup, or run 'cypher store mode standard'.")
        }
        guard let codeOutput = try RecoveryCodeOutput(path: arguments.value(.recoveryCodeOut)) else {
            throw Failure(
                .missingArgument, "there is no terminal on which to show a recovery code",
                hint: "Pass --recovery-code-out PATH.")
        }
        let code: SecretBytes? = try session.reseal(
            as: .samePassphrase(mode, newRecoveryCode: true), to: "make a new recovery code")
        do {
            try code.map(codeOutput.deliver)
        } catch {
            throw Failure(.other, "the new recovery code is lost: \(error)", hint: "The old one has ended. Try again.")
        }
        Console.error.note("Any earlier recovery code no longer opens the store.")
    }

    static let storeRecover: Self = Command(
        name: "recover",
        summary: "Open the store with its recovery code",
        details: """
            For a lost passphrase, device secret or TPM, or a store that was copied to this machine. Every key is \
            sealed again for this machine, under a new passphrase. The code stays valid.

            A store that was in a TPM goes into this machine's. If that cannot take it, cypher warns you and uses the \
            software enclave, unless you pass --enclave tpm.

            From a damaged store, cypher keeps what can be read, and lists what is lost. A key that was made in a TPM \
            works only with that TPM, whatever becomes of the store.
            """,
        examples: [Example("Type the code, and choose a new passphrase", "cypher store recover")],
        options: [.recoveryCodeFile, .newPassphraseFile, .enclave]
    ) { arguments, context in
        let enclave: EnclaveKind? = try arguments.choice(.enclave)
        let code: SecretBytes =
            try arguments.value(.recoveryCodeFile).map { try Password(reading: context.files.open($0)).secret }
            ?? SecretPrompt.needed(for: "the recovery code", or: .recoveryCodeFile).secret(
                "Recovery code", label: "Code")
        let newPath = arguments.value(.newPassphraseFile)
        var isProven = true
        let repairer = StoreRepairer()
        let recovery: Resealed
        do {
            recovery = try ProtectedStore.recover(context.home(), code: code, into: enclave, repairer: repairer) {
                guard $0.needsPassphrase || newPath != nil else { return .device(newRecoveryCode: false) }
                return try context.passphrases.newProtection(.standard, passphraseIn: newPath)
            } consulting: { concern in
                if case .unproven = concern { isProven = false }
                if case .tpm(let error) = concern, enclave != nil { throw error }
                try confirm(despite: concern, context)
            }
        } catch {
            throw Failure(endingRecovery: error)
        }
        Console.error.note("The store is recovered, and bound to this machine.")
        describeLosses(recovery.lost, repairer)
        do {
            try context.session().resume(after: recovery)
            if !isProven { describeContents(try context.keyring().allKeys()) }
            try context.keyring().warnOfUnreachableTPMKeys()
        } catch {
            Console.warning("the recovered store could not be gone through: \(error)")
        }
    }

    /// Warns of `concern`, and throws to stop the recovery. Where going on could do harm, a user at a terminal is
    /// asked.
    private static func confirm(despite concern: RecoveryConcern, _ context: Context) throws {
        func ask(_ action: String) throws { if Prompt() != nil { try context.confirm(action) } }
        switch concern {
        case .unproven(let found):
            Console.warning(
                "a code of an earlier cypher cannot prove that this store is yours. It found a store in "
                    + "\(found.mode?.rawValue ?? "no") mode, in the \(found.enclave) enclave, with the privacy lock "
                    + "\(found.hasPrivacyLock ? "on" : "off"). 'cypher store recovery-code' makes a code that can.")
            if found.mode == .device, !context.arguments.has(.newPassphraseFile) {
                try ask("recover it with no passphrase")
            }
        case .damage(let error):
            Console.warning("\(error)")
            try ask("keep what can be read and erase the rest")
        case .lostSecret(let part):
            let loss = part.leadsToVaultKey ? "The vault's key and all of its items are lost" : "A secret may be lost"
            guard Prompt() != nil || context.arguments.has(.yes) else {
                throw SealingError.damaged(part).failure(
                    .badData, "\(loss). Copy the store's folder somewhere safe. With --yes, the rest is recovered.")
            }
            try context.confirm("go on without it", warning: "\(loss) for good, as \(part) is damaged.")
        case .tpm(let error):
            Console.warning("\(error)")
            try ask("recover into the software enclave")
            Console.warning("the store goes into the software enclave: 'cypher store enclave tpm' moves it back")
        }
    }

    private static func describeLosses(_ lost: [Part], _ repairer: StoreRepairer) {
        for part in lost {
            switch part {
            case .manifest, .rowList:
                Console.warning("left behind as damaged: \(part), so rows there may be missing or out of date")
            default: Console.warning("left behind as damaged: \(part)")
            }
        }
        if repairer.keylessItemCount > 0 {
            Console.warning(
                "the vault's key is lost, and with it all of the vault's items (\(repairer.keylessItemCount))")
        }
        for name in repairer.lostItems { Console.warning("the vault item '\(name)' is lost") }
        repairer.orphanedSecrets.warnOfLostCertificates()
    }

    /// Shows what a store holds that someone else may have put there.
    private static func describeContents(_ keys: [StoredKey]) {
        let trusted = keys.filter { $0.trust != .unverified }
        Console.error.note("Check that these keys are yours, or that you have verified them:")
        for key in trusted {
            Console.error.note("  \(key.fingerprint)  \(key.trust)  \(key.name)")
        }
        Console.error.note("Unverified contacts: \(keys.count - trusted.count).")
    }
}

extension Option {
    fileprivate static let recoveryCodeFile: Option = .value(
        "recovery-code-file", "PATH", kind: .file, help: "Read the recovery code from PATH")
    fileprivate static let enclave: Option = .value(
        "enclave", "ENCLAVE", kind: .cases(of: EnclaveKind.self), help: "Recover into this enclave, or not at all")
}
