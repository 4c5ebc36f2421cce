import Keyring
import Terminal
import Vault

extension Command<Context> {
    static let vaultDelete: Self = Command(
        name: "delete",
        summary: "Erase an item",
        examples: [Example("Erase it without being asked", "cypher vault delete door-code --yes")],
        operands: [.itemName]
    ) { arguments, context in
        let (name, vault): (String, Vault) = (try arguments.required(.itemName), try context.vault())
        guard try vault.contains(name) else { throw VaultError.noSuchItem(name) }
        try context.confirm("delete '\(name)' from the vault")
        try vault.delete(name)
        Console.error.note("Deleted '\(name)'.")
    }
}
