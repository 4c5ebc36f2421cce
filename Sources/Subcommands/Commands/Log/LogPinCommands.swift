import CommandSupport
import Discovery
import Keyring
import Primitives
import Terminal
import Transparency

extension Command<Context> {
    static let logPin: Self = Command(
        name: "pin",
        summary: "Trust a log, so that fetch and refresh ask it first",
        details: """
            Get the verifier key from the log's operator, not from the server. Pin a log again to change its key, its \
            URL or its witnesses: the last checkpoint that you have seen still binds it.
            """,
        examples: [Example("Trust a log", "cypher log pin https://keys.example.org keys.example.org+1a2b3c4d+AbC...")],
        operands: [.logURL, .verifierKey],
        options: .witnesses,
        needsNetwork: true
    ) { arguments, context in
        let url = try arguments.logURL()
        let policy: LogPolicy = try arguments.logPolicy(key: arguments.required(.verifierKey))
        let (pin, replaced) = try context.keyring().pinLog(at: url, policy: policy, http: context.network.http)
        Console.error.note("Pinned the log \(pin.origin), which has \(pin.checkpoint.head.size.entries).")
        for former in replaced {
            Console.note(
                "it continues the log that was pinned at \(former.url) with the key \(former.policy.key.label)")
            if former.policy.quorum > policy.quorum {
                Console.warning("the quorum of witnesses was \(former.policy.quorum), and is now \(policy.quorum)")
            }
        }
    }

    static let logUnpin: Self = Command(
        name: "unpin",
        summary: "Stop using a log, and forget its history",
        details: "Keys that came from it stay, and so does evidence against it. For a new key, just pin it again.",
        examples: [Example("Forget a log", "cypher log unpin https://keys.example.org")],
        operands: [.logURL]
    ) { arguments, context in
        let pin: LogPin = try context.keyring().unpinLog(at: arguments.logURL())
        Console.error.note("Unpinned the log \(pin.origin).")
    }

    static let logList: Self = Command(
        name: "list",
        aliases: ["ls"],
        summary: "List the pinned logs",
        examples: [Example("Compare your last checkpoints with someone else's", "cypher log list --json")],
        options: [.json]
    ) { arguments, context in
        let pins: [LogPin] = try context.keyring().logPins()
        if arguments.has(.json) {
            try Console.output.json(.array(pins.map(\.json)))
        } else if pins.isEmpty {
            Console.error.note("No log is pinned. 'cypher log pin' pins one.")
        } else {
            try Console.output.lines(Table([["URL", "KEY", "ENTRIES", "WITNESSES"]] + pins.map(\.cells)).lines())
        }
        for url in try context.keyring().logConflicts().map(\.url).unique {
            Console.warning("there is evidence against the log at \(url). See 'cypher log evidence'.")
        }
    }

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

extension Operand {
    fileprivate static let verifierKey: Operand = .required("VERIFIERKEY", help: "The log's key, as NAME+ID+KEY")
}

extension LogPin {
    fileprivate var json: JSON {
        [
            "url": JSON(url.description), "origin": JSON(origin), "key": JSON(policy.key.description),
            "witnesses": JSON(policy.witnesses.map(\.description)), "quorum": JSON(policy.quorum),
            "size": JSON(checkpoint.head.size), "checkpoint": JSON(checkpoint.noteText),
        ]
    }

    fileprivate var cells: [DisplayText] {
        let witnesses: DisplayText = policy.quorum == 0 ? "none" : "\(policy.quorum) of \(policy.witnessCount)"
        return ["\(url)", "\(policy.key.label)", "\(checkpoint.head.size)", witnesses]
    }
}

extension Checkpoint {
    /// The whole note, with its signatures.
    fileprivate var noteText: String { String(decoding: note.bytes, as: UTF8.self) }
}

extension LogConflict {
    fileprivate var json: JSON {
        [
            "kind": JSON(kind.rawValue), "url": JSON(url), "time": JSON(time.rfc3339), "keys": JSON(keys),
            "earlier": JSON(earlier.noteText), "later": JSON(later.noteText), "proof": JSON(proof.map(\.description)),
        ]
    }

    fileprivate var lines: [String] {
        let text: String = """
            \(time.dateAndTime), at \(url): \(self).

            Seen before:

            \(earlier.noteText)
            Seen then:

            \(later.noteText)
            """
        return text.split(separator: "\n", omittingEmptySubsequences: false).dropLast().map(String.init)
    }
}
