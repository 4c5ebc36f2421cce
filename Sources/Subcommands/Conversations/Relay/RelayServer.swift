import CommandSupport
import Glibc
import Messaging
import Networking
import Platform
import Primitives
import Terminal

/// Runs `cypher relay` until a signal or a failure ends the process.
package func serveRelay(on address: HostAndPort, torControl: HostAndPort?) throws {
    let listener = try Listener(on: address, connections: RelayLimits.connections)
    let loop = try EventLoop()
    let server = try RelayServer(listener: listener, on: loop)
    let bound: HostAndPort = try listener.address()
    Console.error.note("listening on \(bound)")

    let service: OnionService? = torControl.map { OnionService(for: bound, control: $0, on: loop) }
    defer { extendLifetime((server, service)) }
    while let service, service.url == nil { try loop.turn() }
    if let service, let url = service.url {
        Console.note("waiting for tor to publish \(url)")
        while !service.isPublished { try loop.turn() }
        Console.error.note("published at \(url)")
    }
    while true { try loop.turn() }
}

/// Accepts connections, and passes their frames on as `RelayRouter` says. It keeps and prints nothing of them.
final class RelayServer {
    private final class Client {
        enum Stage {
            case arriving(ServerUpgrade)
            case member(WebSocket)
            /// The client has been told to go, and what it still sends is ignored.
            case leaving
        }

        let connection: TCPConnection
        var stage: Stage = .arriving(ServerUpgrade())
        var meter: RelayMeter = RelayMeter(connectedAt: MonotonicClock.now)

        init(_ connection: TCPConnection) { self.connection = connection }
    }

    private let loop: EventLoop
    private let listener: Listener
    /// A server's frames are not masked, so all recipients share one framed copy.
    private let framer: WebSocket = WebSocket(.server, messageLimit: RelayLimits.message)
    private var acceptWatch: EventLoop.Watch?
    private var router: RelayRouter<Int> = RelayRouter()
    private var clients: [Int: Client] = [:]
    private var lastKey: Int = 0

    init(listener: Listener, on loop: EventLoop) throws {
        (self.listener, self.loop) = (listener, loop)
        acceptWatch = EventLoop.Watch(listener.socket, on: loop) { [weak self] _ in try self?.accept() }
        try sweep()
    }

    /// Runs once a second. It ends overdue connections, and resumes accepting if that had to stop.
    private func sweep() throws {
        let now: Duration = MonotonicClock.now
        for (key, client) in clients where client.meter.isOverdue(at: now) {
            if case .member = client.stage { dismiss(key, .goingAway) } else { drop(key) }
        }
        try acceptWatch?.wait(for: .reading)
        loop.after(.seconds(1)) { [weak self] in try self?.sweep() }
    }

    private func accept() throws {
        while clients.count < RelayLimits.connections {
            let accepted: Listener.Accepted = listener.accept()
            if case .nobodyWaiting = accepted { return }
            guard case .connection(let file) = accepted else { break }
            lastKey += 1
            let key: Int = lastKey
            let connection: TCPConnection? = try? TCPConnection(accepted: file, on: loop) { [weak self] in
                self?.handle($0, of: key)
            }
            clients[key] = connection.map(Client.init)
        }
        try acceptWatch?.wait(for: [])
    }

    private func handle(_ event: TCPConnection.Event, of key: Int) {
        guard let client = clients[key] else { return }
        switch event {
        case .received(let bytes):
            let frames: Int = receive(bytes[...], from: client, key)
            if let pause = client.meter.read(bytes: bytes.count, frames: frames, at: MonotonicClock.now) {
                client.connection.isPaused = true
                loop.after(pause) { [weak client] in client?.connection.isPaused = false }
            }
        case .drained: break
        case .ended, .unreachable: drop(key)
        }
    }

    /// Returns how many WebSocket frames there were.
    private func receive(_ bytes: ArraySlice<UInt8>, from client: Client, _ key: Int) -> Int {
        var rest: ArraySlice<UInt8> = bytes
        if case .arriving(let upgrade) = client.stage { handshake(client, key, upgrade, &rest) }
        guard case .member(let socket) = client.stage else { return 0 }
        let input: WebSocket.Input = socket.receive(rest)
        for message in input.messages {
            guard let request = try? RelayRequest(parsing: message) else {
                dismiss(key, .malformed)
                return input.frames
            }
            deliver(router.route(request, from: key))
        }
        if socket.isOver { dismiss(key, .normal) } else { send(socket.takeOutput(), to: [key]) }
        return input.frames
    }

    private func handshake(_ client: Client, _ key: Int, _ begun: ServerUpgrade, _ input: inout ArraySlice<UInt8>) {
        var upgrade: ServerUpgrade = begun
        do throws(RelayRefusal) {
            guard let (channel, response) = try upgrade.receive(&input) else {
                client.stage = .arriving(upgrade)
                return
            }
            let deliveries: [RelayRouter<Int>.Delivery] = try router.admit(key, to: channel)
            client.stage = .member(WebSocket(.server, messageLimit: RelayLimits.message))
            client.meter.admitted(at: MonotonicClock.now)
            client.connection.send(response)
            for delivery in deliveries { deliver(delivery) }
        } catch {
            sendAndFinish(client, with: error.response)
        }
    }

    private func deliver(_ delivery: RelayRouter<Int>.Delivery?) {
        guard let delivery else { return }
        framer.send(delivery.event.encoded)
        send(framer.takeOutput(), to: delivery.recipients)
    }

    /// Drops each reader who is too far behind, and then the slowest for as long as too much waits for all.
    private func send(_ bytes: [UInt8], to keys: [Int]) {
        let buffer = SharedBuffer(bytes, on: loop)
        for key in keys {
            guard let connection = clients[key]?.connection else { continue }
            if connection.backlog + bytes.count > RelayLimits.backlog {
                drop(key)
            } else {
                connection.send(shared: buffer)
            }
        }
        while loop.queuedBytes > RelayLimits.totalBacklog,
            let slowest = clients.max(by: { $0.value.connection.backlog < $1.value.connection.backlog })
        {
            drop(slowest.key)
        }
    }

    /// Starts the closing handshake. `status` is sent unless the WebSocket has already chosen one.
    private func dismiss(_ key: Int, _ status: WebSocket.Status) {
        guard let client = clients[key], case .member(let socket) = client.stage else { return }
        socket.close(status)
        sendAndFinish(client, with: socket.takeOutput())
        deliver(router.remove(key))
    }

    private func sendAndFinish(_ client: Client, with bytes: [UInt8]) {
        client.stage = .leaving
        client.meter.dismissed(at: MonotonicClock.now)
        client.connection.send(bytes)
        client.connection.finish()
    }

    /// Drops a client at once. The others hear of it after the current delivery, so that all see the same order.
    private func drop(_ key: Int) {
        clients.removeValue(forKey: key)?.connection.discardBacklog()
        loop.beforeWaiting { [weak self] in
            guard let self else { return }
            deliver(router.remove(key))
        }
    }
}

/// An onion service of the user's tor, which ends when this is released. If it fails, the loop throws the cause.
final class OnionService {
    private static let timeout: Duration = .seconds(180)

    private var publisher: OnionPublisher
    private var connection: TCPConnection?

    /// The service's URL, once tor has made it.
    var url: RelayURL? { publisher.url }
    var isPublished: Bool { publisher.isPublished }

    init(for listener: HostAndPort, control: HostAndPort, on loop: EventLoop) {
        let loopback: [String: String] = ["0.0.0.0": "127.0.0.1", "::": "::1"]
        let target = HostAndPort(host: loopback[listener.host] ?? listener.host, port: listener.port)
        publisher = OnionPublisher(target: target) { path in
            try? File(path: path, flags: O_RDONLY | O_NONBLOCK).readSecret(limit: OnionPublisher.cookieSize)
        }
        connection = TCPConnection(to: control, greeting: OnionPublisher.greeting, on: loop) { [weak self] event in
            switch event {
            case .received(let bytes):
                for command in try self?.publisher.receive(bytes) ?? [] { try self?.connection?.send(secret: command) }
            case .drained: break
            case .unreachable(let cause): throw TorControlError.unreachable(control, cause)
            case .ended: throw TorControlError.disconnected
            }
        }
        loop.after(Self.timeout) { [weak self] in
            if let self, !isPublished { throw TorControlError.timedOut }
        }
    }
}
