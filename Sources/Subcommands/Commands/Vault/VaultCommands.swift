import CommandSupport
import Keyring
import Sealing
import Store
import Terminal
import Vault

extension Command<Context> {
    static let vault: Self = Command(
        name: "vault",
        summary: "Keep notes and files in the store",
        details: "Names and contents need the passphrase, as secret keys do. An item can be given an expiry.",
        examples: [
            Example("Keep a file", "cypher vault put taxes taxes.pdf"),
            Example("Read it again", "cypher vault get taxes -o taxes.pdf"),
        ],
        subcommands: [.vaultPut, .vaultGet, .vaultList, .vaultDelete, .vaultPurge],
        section: Section.store
    )
}

extension Operand {
    static let itemName: Operand = .required("NAME", help: "The item's name, matched exactly")
}

extension Context {
    /// The vault, after erasing what has expired. Other items stay in reach where that fails, as in a read-only home.
    func vault() throws -> Vault {
        let keyring: Keyring = try keyring()
        let vault = Vault(keyring.session)
        guard try keyring.session.store() != nil else { return vault }
        do {
            try vault.purge()
        } catch let error where error is StoreError || error is SealingError {
            Console.warning("expired items may be left in the vault: \(error)")
        }
        return vault
    }
}
