import Primitives
import Sealing
import Terminal

extension Command<Context> {
    static let storeRecover: Self = Command(
        name: "recover",
        summary: "Open the store with its recovery code",
        details: """
            For a lost passphrase, device secret or TPM, or a store that was copied to this machine. Every key is \
            sealed again for this machine, under a new passphrase. The code stays valid.

            A store that was in a TPM goes into this machine's. If that cannot take it, cypher warns you and uses the \
            software enclave, unless you pass --enclave tpm.
            """,
        examples: [Example("Type the code, and choose a new passphrase", "cypher store recover")],
        options: [.recoveryCodeFile, .newPassphraseFile, .enclave]
    ) { arguments, context in
        let enclave: EnclaveKind? = try arguments.choice(.enclave)
        let code: SecretBytes =
            try arguments.value(.recoveryCodeFile).map { try SecretFile(context.files.open($0)).secret }
            ?? Prompt.needed(for: "the recovery code", or: .recoveryCodeFile).secret("Recovery code: ")
        _ = try ProtectedStore.recover(context.home(), code: code, into: enclave) { mode in
            mode.needsPassphrase || arguments.has(.newPassphraseFile)
                ? try context.passphrases.newProtection(.standard, newRecoveryCode: false)
                : .device(newRecoveryCode: false)
        } leavingTPM: { error in
            guard enclave == nil else { throw error }
            Console.warning("\(error)")
            if Prompt() != nil { try context.confirm("recover into the software enclave") }
            Console.warning("the store goes into the software enclave: 'cypher store enclave tpm' moves it back")
        }
        Console.error.note("The store is recovered, and bound to this machine.")
    }
}

extension Option {
    fileprivate static let recoveryCodeFile: Option = .value(
        "recovery-code-file", "PATH", kind: .file, help: "Read the recovery code from PATH")
    fileprivate static let enclave: Option = .value(
        "enclave", "ENCLAVE", kind: .cases(of: EnclaveKind.self), help: "Recover into this enclave, or not at all")
}
