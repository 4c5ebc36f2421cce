import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let list: Self = Command(
        name: "list",
        aliases: ["ls"],
        summary: "List the stored keys",
        examples: [
            Example("List them all", "cypher list"),
            Example("Find some, for a script", "cypher list example.org --json"),
        ],
        operands: [.query],
        options: [.json],
        section: Section.keys
    ) { arguments, context in
        let query: String? = arguments.value(.query)
        let keys: [StoredKey] = try query.map(context.keyring().search) ?? context.keyring().allKeys()
        if let query, keys.isEmpty { throw KeyringError.unknownKey(query) }
        if let query { for key in keys { key.noteIfOnlyListing(query) } }
        let now: Time = .now
        let summaries: [KeySummary] = keys.map { KeySummary($0, at: now) }
        if arguments.has(.json) {
            try Console.output.json(.array(summaries.map(\.json)))
        } else if keys.isEmpty {
            Console.error.note("There are no keys yet. 'cypher keygen' makes yours, and 'cypher import' adds others.")
        } else {
            try Console.output.lines(Array(summaries.map { $0.entry(Console.output.style) }.joined(separator: [""])))
        }
    }
}

extension Operand {
    fileprivate static let query: Operand = .optional(
        "QUERY", kind: .key, help: "A fingerprint, key ID or address, or any other part of a user ID")
}
