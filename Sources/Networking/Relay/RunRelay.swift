import Commands
import Glibc
import Messaging
import Platform
import Terminal

/// The body of `cypher relay`. Only a signal or a failure ends it.
@Sendable func runRelay(_ arguments: Arguments, _: Context) throws {
    let settings: RelaySettings = try RelaySettings(arguments)
    guard let address = SocketAddress.resolve(settings.listen).first else {
        throw RelayError.cannotListen(settings.listen, "the name is unknown")
    }
    let listener: File
    do {
        listener = try address.listen(as: "\(settings.listen)")
    } catch let error as SystemError {
        throw RelayError.cannotListen(settings.listen, error.reason)
    }
    allowDescriptors(RelayLimits.connections + 16)

    let loop: EventLoop = try EventLoop()
    let server: RelayServer = try RelayServer(listener: listener, on: loop)
    let bound: HostAndPort = try listener.localAddress()
    Console.error.note("listening on \(bound)")

    let service: OnionService? = settings.torControl.map { OnionService(for: bound, control: $0, on: loop) }
    defer { extendLifetime((server, service)) }
    if let service {
        Console.note("waiting for tor to publish the onion service")
        while service.url == nil { try loop.turn() }
        if let url = service.url { Console.error.note("published at \(url)") }
    }
    while true { try loop.turn() }
}

/// The usual soft limit of 1024 is lower than the relay's own. Under a lower hard limit, connections wait.
private func allowDescriptors(_ count: Int) {
    let resource: __rlimit_resource_t = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit: rlimit = rlimit()
    guard getrlimit(resource, &limit) == 0 else { return }
    limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max, rlim_t(count)))
    setrlimit(resource, &limit)
}
