import CommandSupport
import Keyring
import Sealing
import Terminal

extension Command<Context> {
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
        let keyring: Keyring = try context.keyring()
        let (store, mode) = try keyring.session.protectedStore()
        guard store.enclave != enclave else { return Console.error.note("The store is already in \(place).") }
        try keyring.session.reseal(as: .samePassphrase(mode), in: enclave, to: "move it into \(place)")
        Console.error.note("The store is now in \(place).")
        guard enclave == .tpm, !store.hasRecoveryCode else { return }
        Console.warning("there is no recovery code: if the TPM fails or is cleared, a backup is the only way back")
    }
}

extension Operand {
    fileprivate static let enclave: Operand = .required(
        "ENCLAVE", kind: .cases(of: EnclaveKind.self), help: "software or tpm")
}
