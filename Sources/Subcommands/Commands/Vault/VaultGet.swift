import CommandSupport
import Keyring
import Primitives
import Terminal
import Vault

extension Command<Context> {
    static let vaultGet: Self = Command(
        name: "get",
        summary: "Write an item out",
        details: "Nothing is written until all of it is authenticated. An expired item is a missing one.",
        examples: [
            Example("Read a note", "cypher vault get door-code"),
            Example("Get a file back", "cypher vault get taxes -o taxes.pdf"),
        ],
        operands: [.itemName],
        options: .output
    ) { arguments, context in
        let vault: Vault = try context.vault()
        let output: Output = try context.output(isPrivate: true)
        try vault.open(arguments.required(.itemName)).contents.copy(to: output.sink)
        try output.sink.finish()
        try output.commit()
    }
}
