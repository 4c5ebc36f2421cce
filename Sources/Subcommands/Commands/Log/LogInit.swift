import KeyLog
import Keyring
import Terminal
import Transparency

extension Command<Context> {
    static let logInit: Self = Command(
        name: "init",
        summary: "Start a log, and print its verifier key",
        details: """
            Users pin the verifier key, so give it to them by a way that they trust. DIR/private holds the log's keys \
            and entries, and DIR/public what any web server may serve.
            """,
        examples: [Example("Start your organisation's log", "cypher log init /srv/keys --origin keys.example.org")],
        operands: [.logFolder],
        options: [.origin]
    ) { arguments, _ in
        let origin: String = try arguments.required(.origin)
        guard VerifierKey.isName(origin) else {
            throw arguments.error(
                .badValue(origin, for: Option.origin.spelling, expected: "a name without spaces or plus signs"))
        }
        try Console.output.line("\(KeyLog.create(in: arguments.logFolder(), origin: origin))")
    }
}

extension Option {
    fileprivate static let origin: Option = .value(
        "origin", "NAME", help: "The log's name for good: its URL without the scheme")
}
