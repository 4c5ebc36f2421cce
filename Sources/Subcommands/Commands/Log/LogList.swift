import CommandSupport
import Discovery
import Keyring
import Terminal
import Transparency

extension Command<Context> {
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
}

extension LogPin {
    fileprivate var json: JSON {
        [
            "url": JSON(url.description), "origin": JSON(origin), "key": JSON(policy.key.description),
            "witnesses": JSON(policy.witnesses.map(\.description)), "quorum": JSON(policy.quorum),
            "size": JSON(checkpoint.head.size), "checkpoint": JSON(checkpoint.whole),
        ]
    }

    fileprivate var cells: [DisplayText] {
        let witnesses: DisplayText = policy.quorum == 0 ? "none" : "\(policy.quorum) of \(policy.witnessCount)"
        return ["\(url)", "\(policy.key.label)", "\(checkpoint.head.size)", witnesses]
    }
}

extension Checkpoint {
    /// With its signatures.
    var whole: String { String(decoding: note.bytes, as: UTF8.self) }
}
