import Keyring
import Primitives
import Terminal
import Vault

extension Command<Context> {
    static let vaultList: Self = Command(
        name: "list",
        aliases: ["ls"],
        summary: "List the items, with their sizes and expiries",
        examples: [Example("List them for a script", "cypher vault list --json")],
        options: [.json]
    ) { arguments, context in
        let items: [VaultItem] = try context.vault().items()
        if arguments.has(.json) {
            try Console.output.json(.array(items.map(\.json)))
        } else if items.isEmpty {
            Console.error.note("The vault is empty. 'cypher vault put' stores a note or a file.")
        } else {
            try Console.output.lines(Table([["NAME", "SIZE", "CREATED", "EXPIRES"]] + items.map(\.cells)).lines())
        }
    }
}

extension VaultItem {
    fileprivate var json: JSON {
        ["name": JSON(name), "size": JSON(size), "created": JSON(created.rfc3339), "expires": JSON(expires?.rfc3339)]
    }

    fileprivate var cells: [DisplayText] {
        ["\(name)", "\(ByteCount(size))", "\(created.date)", "\(expires?.dateAndTime ?? "never")"]
    }
}
