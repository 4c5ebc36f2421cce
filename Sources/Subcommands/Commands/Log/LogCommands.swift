import CommandSupport
import Discovery
import Keyring
import Platform
import Terminal
import Transparency

extension Command<Context> {
    static let log: Self = Command(
        name: "log",
        summary: "Use or run a transparency log of keys",
        details: """
            An organisation publishes its people's keys in a list that can only grow. Once you have pinned it, \
            'cypher fetch' takes a key only with proof that it is in that list, where its owner can see it too.
            """,
        examples: [
            Example("Trust a log", "cypher log pin https://keys.example.org keys.example.org+1a2b3c4d+AbC..."),
            Example("See every key that it has in your name", "cypher log audit"),
        ],
        subcommands: [
            .logPin, .logUnpin, .logList, .logAudit, .logEvidence, .logVerify, .logInit, .logAdd, .logServe, .logKey,
        ],
        section: Section.finding
    )
}

extension Operand {
    static let logFolder: Operand = .required("DIR", kind: .folder, help: "The log's folder")
    static let logURL: Operand = .required("URL", help: "Where the log is served")
}

extension Option {
    fileprivate static let witness: Option = .value(
        "witness", "KEY", repeats: true, help: "Demand a cosignature by the witness with this verifier key")
    fileprivate static let quorum: Option = .value("quorum", "N", help: "Make do with N of the witnesses, not all")
}

extension [Option] {
    static let witnesses: [Option] = [.witness, .quorum]
}

extension Failure {
    static let noPinnedLog: Failure = Failure(
        .missingArgument, "no log is pinned", hint: "Pin one with 'cypher log pin URL VERIFIERKEY'.")
}

extension Arguments {
    func logFolder() throws -> Path {
        Path(try required(.logFolder, expected: "a folder") { $0.isEmpty ? nil : $0 })
    }

    func logURL() throws -> LogURL { try required(.logURL, expected: LogURL.expected, as: LogURL.init) }

    /// Returns the policy of the log's verifier key, with the witnesses and the quorum that the options name.
    func logPolicy(key text: String) throws -> LogPolicy {
        let key: VerifierKey = try Self.key(text, as: .log)
        let witnesses: [VerifierKey] = try values(.witness).unique.map { try Self.key($0, as: .witness) }
        guard !witnesses.isEmpty || !has(.quorum) else { throw error(.missingArgument(Option.witness.spelling)) }
        let quorum: Int = try number(.quorum, upTo: 255) ?? witnesses.unique(by: \.publicKey).count
        return LogPolicy(key: key, witnesses: witnesses, quorum: quorum)
    }

    func number(_ option: Option, upTo limit: Int) throws -> Int? {
        try value(option, expected: "a number from 1 to \(limit)") {
            Int($0).flatMap { (1...limit).contains($0) ? $0 : nil }
        }
    }

    private static func key(_ text: String, as role: VerifierKey.Role) throws -> VerifierKey {
        let key = try VerifierKey(text)
        guard key.role == role else {
            throw Failure(
                .badData, "\(key.label) is the key of a \(key.role), not of a \(role)",
                hint: "Only the keys of witnesses go with --witness.")
        }
        return key
    }
}

extension Int {
    /// The number with its noun, such as "3 entries".
    var entries: String { self == 1 ? "1 entry" : "\(self) entries" }
}
