import Discovery
import Keyring
import Terminal

extension Command<Context> {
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
}
