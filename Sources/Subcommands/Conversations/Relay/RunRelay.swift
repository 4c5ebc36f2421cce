import CommandSupport
import Commands
import Messaging
import Networking
import Platform
import Primitives
import Terminal

/// The body of `cypher relay`. Only a signal or a failure ends it.
package func serveRelay(_ settings: RelaySettings) throws {
    let listener = try Listener(on: settings.listen, connections: RelayLimits.connections)
    let loop = try EventLoop()
    let server = try RelayServer(listener: listener, on: loop)
    let bound: HostAndPort = try listener.address()
    Console.error.note("listening on \(bound)")

    let service: OnionService? = settings.torControl.map { OnionService(for: bound, control: $0, on: loop) }
    defer { extendLifetime((server, service)) }
    while let service, service.url == nil { try loop.turn() }
    if let service, let url = service.url {
        Console.note("waiting for tor to publish \(url)")
        while !service.isPublished { try loop.turn() }
        Console.error.note("published at \(url)")
    }
    while true { try loop.turn() }
}
