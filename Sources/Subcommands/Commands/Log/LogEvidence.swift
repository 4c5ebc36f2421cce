import Discovery
import Keyring
import Primitives
import Terminal
import Transparency

extension Command<Context> {
    static let logEvidence: Self = Command(
        name: "evidence",
        summary: "Show the checkpoints with which a log has contradicted itself",
        details: "Each is signed by the log, so others can check them without trusting you.",
        examples: [Example("Save them for the log's operator", "cypher log evidence --json > evidence.json")],
        options: [.json]
    ) { arguments, context in
        let conflicts: [LogConflict] = try context.keyring().logConflicts()
        if arguments.has(.json) { return try Console.output.json(.array(conflicts.map(\.json))) }
        if conflicts.isEmpty { Console.error.note("No log has contradicted itself.") }
        try Console.output.lines(conflicts.map(\.lines).joined(separator: [""]).map { DisplayText($0) })
    }
}

extension LogConflict {
    fileprivate var json: JSON {
        [
            "kind": JSON(kind.rawValue), "url": JSON(url), "time": JSON(time.rfc3339), "keys": JSON(keys),
            "earlier": JSON(earlier.whole), "later": JSON(later.whole), "proof": JSON(proof.map(\.description)),
        ]
    }

    fileprivate var lines: [String] {
        let text: String = """
            \(time.dateAndTime), at \(url): \(self).

            Seen before:

            \(earlier.whole)
            Seen then:

            \(later.whole)
            """
        return text.split(separator: "\n", omittingEmptySubsequences: false).dropLast().map(String.init)
    }
}
