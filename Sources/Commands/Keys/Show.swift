import Keyring
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let show: Self = Command(
        name: "show",
        summary: "Show one key with its user IDs and subkeys",
        examples: [Example("Look at Bob's key", "cypher show bob@example.org")],
        operands: [.key],
        options: [.json],
        section: Section.keys
    ) { arguments, context in
        let summary: KeySummary = KeySummary(try context.keyring().key(arguments.required(.key)), at: .now)
        try Console.output.lines(arguments.has(.json) ? [summary.json.text] : summary.page(Console.output.style))
    }
}
