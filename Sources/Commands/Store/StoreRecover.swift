import Primitives
import Sealing
import Terminal

extension Command<Context> {
    static let storeRecover: Self = Command(
        name: "recover",
        summary: "Open the store with its recovery code",
        details: """
            For a lost passphrase, a lost device secret, or a store that was copied to this machine. Every key is \
            sealed again for this machine, under a new passphrase. The code stays valid.
            """,
        examples: [Example("Type the code, and choose a new passphrase", "cypher store recover")],
        options: [.recoveryCodeFile, .newPassphraseFile]
    ) { arguments, context in
        let code: SecretBytes =
            try arguments.value(.recoveryCodeFile).map { try SecretFile(context.files.open($0)).secret }
            ?? Prompt.needed(for: "the recovery code", or: .recoveryCodeFile).secret("Recovery code: ")
        _ = try ProtectedStore.recover(context.home(), code: code) { mode in
            mode.needsPassphrase || arguments.has(.newPassphraseFile)
                ? .standard(passphrase: try context.passphrases.newPassphrase(), newRecoveryCode: false)
                : .device(newRecoveryCode: false)
        }
        Console.error.note("The store is recovered, and bound to this machine.")
    }
}

extension Option {
    fileprivate static let recoveryCodeFile: Option = .value(
        "recovery-code-file", "PATH", kind: .file, help: "Read the recovery code from PATH")
}
