import CommandSupport
import Discovery
import Keyring
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let fetch: Self = Command(
        name: "fetch",
        summary: "Find someone's certificate on the network, and store it",
        details: """
            Pinned logs are asked first, then the Web Key Directory of the address's domain, then your keyserver if \
            you have named one. After a failed proof nothing weaker is asked. Only the key and the user ID that you \
            asked for are kept.

            An address stays with the first key that was stored for it. If another is published, fetch stops and \
            shows both.
            """,
        examples: [
            Example("Find a key by its address", "cypher fetch bob@example.org"),
            Example("Ask one keyserver", "cypher fetch bob@example.org --via keyserver --keyserver hkps://example.org"),
        ],
        operands: [.target],
        options: .sources + [.acceptChange, .json],
        section: Section.finding,
        needsNetwork: true
    ) { arguments, context in
        let target: LookupTarget = try arguments.required(
            .target, expected: "an e-mail address or a whole fingerprint", as: LookupTarget.init)
        let sources: [any KeySource] = try context.keySources()
        let (source, report) = try context.keyring().fetch(
            target, from: sources, acceptingChange: arguments.has(.acceptChange)
        ) { source, error in
            if let error {
                Console.warning("\(error)")
            } else {
                Console.note("\(source.name) has no key for \(target)")
            }
        }
        Console.error.note("Found in \(source).")
        report.printSummary()
        if arguments.has(.json) { try Console.output.json(report.json) }
    }
}

extension Operand {
    fileprivate static let target: Operand = .required("ADDRESS|FINGERPRINT", help: "Whose certificate to find")
}

extension Option {
    fileprivate static let acceptChange: Option = .flag(
        "accept-change", help: "Take a new key for an address that has one, and use it from now on")
}
