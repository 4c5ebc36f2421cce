import Keyring
import Platform
import Primitives
import Terminal

extension Command<Context> {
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
        try context.network.runLogServer(LogServerSettings(arguments))
    }
}

/// What the command line of `cypher log serve` asks for.
package struct LogServerSettings {
    package let folder: Path
    package let listen: HostAndPort
    package let connections: Int
    package let idleSeconds: Int

    package init(_ arguments: Arguments) throws {
        folder = try arguments.logFolder()
        listen = try arguments.listeningAddress()
        connections =
            try arguments.value(.maxConnections, expected: "a number from 1 to 65535") {
                UInt16($0).flatMap { $0 > 0 ? Int($0) : nil }
            } ?? 1000
        idleSeconds =
            try arguments.value(.idleTimeout, expected: "a duration from 1s to 1h") {
                Quantity.seconds($0).flatMap { (1...3600).contains($0) ? $0 : nil }
            } ?? 10
    }
}

extension Option {
    fileprivate static let maxConnections: Option = .value(
        "max-connections", "N", help: "Keep further clients waiting (default: 1000)")
    fileprivate static let idleTimeout: Option = .value(
        "idle-timeout", "DURATION", help: "Hang up on a client that is silent for so long (default: 10s)")
}
