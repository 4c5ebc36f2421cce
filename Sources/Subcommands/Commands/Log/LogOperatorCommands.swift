import CommandSupport
import KeyLog
import Keyring
import Platform
import Primitives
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

    static let logAdd: Self = Command(
        name: "add",
        summary: "Append certificates or revocations to your log",
        details: """
            A certificate gets one entry for each of its addresses, unless the log has all of it already. You vouch \
            that the key belongs to those addresses, and no entry can be taken back. A running server serves the new \
            entries at once.
            """,
        examples: [Example("Publish two keys", "cypher log add /srv/keys ann.asc bob.asc")],
        operands: [.logFolder, .certificates],
        options: [.json]
    ) { arguments, context in
        let log = try KeyLog(in: arguments.logFolder())
        let additions: LogAdditions = try log.add(context.files.keys(in: arguments.values(.certificates)), at: .now)
        additions.printSummary()
        if arguments.has(.json) { try Console.output.json(additions.json) }
    }

    static let logServe: Self = Command(
        name: "serve",
        summary: "Answer look-ups in your log, and serve its checkpoint and tiles",
        details: """
            Nothing can be added or changed over the network. It speaks plain HTTP: proofs need no TLS, but anyone on \
            the way sees which addresses are looked up unless a web server with TLS stands in front.
            """,
        examples: [Example("Serve it to your web server", "cypher log serve /srv/keys --listen 127.0.0.1:8700")],
        operands: [.logFolder],
        options: [.listen, .maxConnections, .idleTimeout],
        needsNetwork: true
    ) { arguments, context in
        let folder: Path = try arguments.logFolder()
        let address: HostAndPort = try arguments.listeningAddress()
        let connections: Int = try arguments.number(.maxConnections, upTo: 65535) ?? 1000
        let idleSeconds: Int? = try arguments.value(.idleTimeout, expected: "a duration from 1s to 1h") {
            Quantity.seconds($0).flatMap { (1...3600).contains($0) ? $0 : nil }
        }
        try context.network.runLogServer(
            in: folder, on: address, connections: connections, idleSeconds: idleSeconds ?? 10)
    }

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

extension Operand {
    fileprivate static let certificates: Operand = .oneOrMore(
        "CERTFILE", kind: .file, help: "Certificates or revocations; - is standard input")
}

extension Option {
    fileprivate static let origin: Option = .value(
        "origin", "NAME", help: "The log's name for good: its URL without the scheme")
    fileprivate static let maxConnections: Option = .value(
        "max-connections", "N", help: "Keep further clients waiting (default: 1000)")
    fileprivate static let idleTimeout: Option = .value(
        "idle-timeout", "DURATION", help: "Hang up on a client that is silent for so long (default: 10s)")
    fileprivate static let rotate: Option = .flag("rotate", help: "Sign with a new key from now on")
}

extension LogAdditions {
    fileprivate func printSummary() {
        if entries.count <= Console.mostListed {
            let rows: [[DisplayText]] = entries.map {
                [$0.index.map { "entry \($0)" } ?? "unchanged", "\($0.key)", "\($0.address)"]
            }
            try? Console.error.lines(Table(rows).lines())
        }
        skipped.warn()
        for entry in entries where entry.hasConflictingKeys {
            Console.warning("\(entry.address) had another key, so its correspondents must accept the change")
        }
        Console.error.note("Added \(entries.count { $0.index != nil }.entries). The log now has \(size).")
    }

    fileprivate var json: JSON {
        [
            "size": .number(size),
            "entries": .array(
                entries.map {
                    ["address": JSON($0.address), "fingerprint": JSON($0.key.description), "index": JSON($0.index)]
                }),
            "skipped": skipped.json,
        ]
    }
}
