import KeyLog
import Keyring
import Terminal
import Transparency

extension Command<Context> {
    static let logKey: Self = Command(
        name: "key",
        summary: "Print your log's verifier key, or replace it",
        details: "After --rotate, users cannot fetch until they pin the new key. The log's history goes on.",
        examples: [
            Example("Show the key to pin", "cypher log key /srv/keys"),
            Example("Replace a key that may have leaked", "cypher log key /srv/keys --rotate"),
        ],
        operands: [.logFolder],
        options: [.rotate]
    ) { arguments, context in
        let log = try KeyLog(in: arguments.logFolder())
        if arguments.has(.rotate) {
            try context.confirm("replace the log's signing key", warning: "Every user will have to pin the new one.")
        }
        try Console.output.line("\(arguments.has(.rotate) ? log.rotateKey() : log.verifierKey())")
    }
}

extension Option {
    fileprivate static let rotate: Option = .flag("rotate", help: "Sign with a new key from now on")
}
