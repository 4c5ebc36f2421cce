import Keyring
import Terminal
import Vault

extension Command<Context> {
    static let vaultPurge: Self = Command(
        name: "purge",
        summary: "Erase the items that have expired",
        details: "It never needs the passphrase, and says nothing if nothing has expired, so a timer can run it.",
        examples: [Example("Erase them now", "cypher vault purge")]
    ) { _, context in
        let count: Int = try Vault(context.keyring().session).purge()
        if count > 0 { Console.error.note("Erased \(count.counting("expired item")).") }
    }
}
