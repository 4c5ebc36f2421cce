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
        let key: StoredKey = try context.listedKey(arguments.required(.key))
        var summary = KeySummary(key, at: .now)
        summary.certifications = try context.keyring().certifications(on: key, at: .now)
        if arguments.has(.json) {
            try Console.output.json(summary.json)
        } else {
            try Console.output.lines(summary.page(Console.output.style))
        }
        key.certificate.warnOfUncheckedRevocations()
    }
}
