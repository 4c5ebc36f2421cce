import CommandSupport
import KeyLog
import Keyring
import OpenPGP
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
            that the key belongs to those addresses, and the key that was added last gets an address. No entry can be \
            erased, but 'cypher log remove' withdraws one.
            """,
        examples: [Example("Publish two keys", "cypher log add /srv/keys ann.asc bob.asc")],
        operands: [.logFolder, .certificates],
        options: [.json]
    ) { arguments, context in
        let log: KeyLog = try context.logToChange()
        let additions: LogAdditions = try log.add(context.files.keys(in: arguments.values(.certificates)), at: .now)
        additions.printSummary()
        let published: Int = try context.collectCosignatures(for: log)
        if arguments.has(.json) { try Console.output.json(additions.json(published: published)) }
    }

    static let logRemove: Self = Command(
        name: "remove",
        summary: "Withdraw the keys of an address from your log",
        details: """
            This appends an entry, which clients and audits see. The former entries stay in the log. 'cypher log add' \
            lists a key again.
            """,
        examples: [
            Example("Ann has left", "cypher log remove /srv/keys ann@example.org"),
            Example("One key was a mistake", "cypher log remove /srv/keys ann@example.org FINGERPRINT"),
        ],
        operands: [.logFolder, .address, .fingerprint]
    ) { arguments, context in
        let address: String = try arguments.address(.address) ?? arguments.required(.address)
        let key: Fingerprint? = try arguments.value(.fingerprint).map {
            try arguments.fingerprint($0, for: Operand.fingerprint.name)
        }
        let log: KeyLog = try context.logToChange()
        let keys: [Fingerprint] = try log.keysToWithdraw(from: address, key: key)
        try context.confirm("withdraw \(keys.map(\.description).listed(with: "and")) from \(address)")
        for (key, index) in zip(keys, try log.withdraw(keys, from: address, at: .now)) {
            Console.error.note("Withdrew \(key) from \(address), by entry \(index).")
        }
        try context.collectCosignatures(for: log)
    }

    static let logEntries: Self = Command(
        name: "entries",
        summary: "List the entries of your log, the oldest first",
        examples: [Example("See one address's history", "cypher log entries /srv/keys ann@example.org")],
        operands: [.logFolder, .onlyAddress],
        options: [.json]
    ) { arguments, _ in
        let log = try KeyLog(in: arguments.logFolder())
        let (all, published) = try log.sizes()
        var entries: [JSON] = []
        try log.forEachEntry(of: arguments.address(.onlyAddress)) { entry in
            guard !arguments.has(.json) else { return entries.append(entry.json(isPublished: entry.index < published)) }
            let index: String = "\(entry.index)".padded(to: "\(all)".count)
            let state: String = entry.index < published ? "" : "  (not published yet)"
            try Console.output.line(
                "\(index)  \(entry.kind.padded(to: 10))  \(entry.content.key)  \(entry.address)\(state)")
        }
        if arguments.has(.json) { try Console.output.json(.array(entries)) }
    }

    static let logServe: Self = Command(
        name: "serve",
        summary: "Answer look-ups in your log, and serve its checkpoint and tiles",
        details: """
            It also takes renewals and revocations of listed keys, and nothing else over the network. It speaks plain \
            HTTP: proofs need no TLS, but anyone on the way sees which addresses are looked up unless a web server with \
            TLS stands in front.
            """,
        examples: [Example("Serve it to your web server", "cypher log serve /srv/keys --listen 127.0.0.1:8700")],
        operands: [.logFolder],
        options: [.listen, .readOnly, .maxConnections, .idleTimeout, .clientConnections, .clientRate, .proxy],
        needsNetwork: true
    ) { arguments, context in
        let folder: Path = try arguments.logFolder()
        let address: HostAndPort = try arguments.listeningAddress()
        var limits = HTTPLimits()
        limits.connections = try arguments.number(.maxConnections, upTo: 65535) ?? limits.connections
        limits.connectionsPerClient =
            try arguments.number(.clientConnections, upTo: 65535) ?? limits.connectionsPerClient
        limits.ratePerClient = try arguments.number(.clientRate, upTo: 1_000_000) ?? limits.ratePerClient
        limits.idleSeconds =
            try arguments.value(.idleTimeout, expected: "a duration from 1s to 1h") {
                Quantity.seconds($0).flatMap { (1...3600).contains($0) ? $0 : nil }
            } ?? limits.idleSeconds
        if arguments.has(.proxy) { limits.proxies = arguments.values(.proxy) }
        try context.network.runLogServer(in: folder, on: address, limits: limits, isReadOnly: arguments.has(.readOnly))
    }

    static let logKey: Self = Command(
        name: "key",
        summary: "Print your log's verifier key, or replace it",
        details: """
            After --rotate, the log signs with both keys, so that users have time to pin the new one. --retire ends that. \
            The log's history goes on.
            """,
        examples: [
            Example("Show the key to pin", "cypher log key /srv/keys"),
            Example("Move to a new key", "cypher log key /srv/keys --rotate"),
            Example("Replace a key that has leaked", "cypher log key /srv/keys --rotate --retire"),
        ],
        operands: [.logFolder],
        options: [.rotate, .retire]
    ) { arguments, context in
        let log = try KeyLog(in: arguments.logFolder())
        let lockout = "Users and witnesses who have a former key are locked out until they get the new one."
        if arguments.has(.rotate) {
            let warning: String = arguments.has(.retire) ? lockout : "Every user will have to pin the new one."
            try context.confirm("replace the log's signing key", warning: warning)
            try log.rotateKey()
        } else if arguments.has(.retire) {
            try context.confirm("erase the log's former keys", warning: lockout)
        }
        if arguments.has(.retire) { try log.retireFormerKeys() }
        let keys: [VerifierKey] = try log.verifierKeys()
        try Console.output.lines(keys.prefix(1).map { "\($0)" })
        for former in keys.dropFirst() { Console.note("the former key \(former.label) signs too, until --retire") }
    }
}

extension Operand {
    fileprivate static let certificates: Operand = .oneOrMore(
        "CERTFILE", kind: .file, help: "Certificates or revocations; - is standard input")
    fileprivate static let address: Operand = .required("ADDRESS", help: "The address that loses its keys")
    fileprivate static let fingerprint: Operand = .optional("FINGERPRINT", help: "Withdraw only this key")
    fileprivate static let onlyAddress: Operand = .optional("ADDRESS", help: "List only the entries of this address")
}

extension Option {
    fileprivate static let origin: Option = .value(
        "origin", "NAME", help: "The log's name for good: its URL without the scheme")
    fileprivate static let maxConnections: Option = .value(
        "max-connections", "N", help: "Keep further clients waiting (default: 1000)")
    fileprivate static let idleTimeout: Option = .value(
        "idle-timeout", "DURATION", help: "Hang up on a client that is silent for so long (default: 10s)")
    fileprivate static let rotate: Option = .flag("rotate", help: "Sign with a new key from now on")
    fileprivate static let retire: Option = .flag("retire", help: "Stop signing with the former keys, and erase them")
    fileprivate static let readOnly: Option = .flag("read-only", help: "Serve a copy of a log: take no updates")
    fileprivate static let clientConnections: Option = .value(
        "client-connections", "N", help: "Hang up on one client's further connections (default: 64)")
    fileprivate static let clientRate: Option = .value(
        "client-rate", "N", help: "Allow each client N small requests a second (default: 200)")
    fileprivate static let proxy: Option = .value(
        "proxy", "IP", repeats: true, help: "Believe X-Forwarded-For from this address (default: 127.0.0.1 and ::1)")
}

extension LogEntry {
    fileprivate var kind: String {
        guard case .certificate(let certificate) = content else { return "withdrawal" }
        return certificate.revocation == nil ? "key" : "revoked"
    }

    fileprivate func json(isPublished: Bool) -> JSON {
        [
            "index": JSON(index), "address": JSON(address), "fingerprint": JSON(content.key.description),
            "kind": JSON(kind), "published": .bool(isPublished),
        ]
    }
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
        for entry in entries where entry.isListedAgain {
            Console.warning("\(entry.key) had been withdrawn from \(entry.address), and is now listed again")
        }
        Console.error.note("Added \(entries.count { $0.index != nil }.entries). The log now has \(size).")
    }

    fileprivate func json(published: Int) -> JSON {
        [
            "size": .number(size), "published": .number(published),
            "entries": .array(
                entries.map {
                    ["address": JSON($0.address), "fingerprint": JSON($0.key.description), "index": JSON($0.index)]
                }),
            "skipped": skipped.json,
        ]
    }
}
