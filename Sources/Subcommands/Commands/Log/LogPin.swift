import CommandSupport
import Discovery
import Keyring
import Platform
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
        let url: LogURL = try arguments.logURL()
        let policy: LogPolicy = try arguments.logPolicy(key: arguments.required(.verifierKey))
        let http: any HTTPClient = try context.network.http
        let (pin, replaced) = try context.keyring().pinLog(at: url, policy: policy, http: http)
        Console.error.note(
            "Pinned the log \(pin.origin), which has \(pin.checkpoint.head.size.entries).")
        for former in replaced {
            Console.note(
                "it continues the log that was pinned at \(former.url) with the key \(former.policy.key.label)")
            if former.policy.quorum > policy.quorum {
                Console.warning("the quorum of witnesses was \(former.policy.quorum), and is now \(policy.quorum)")
            }
        }
    }
}

extension Operand {
    fileprivate static let verifierKey: Operand = .required("VERIFIERKEY", help: "The log's key, as NAME+ID+KEY")
}
