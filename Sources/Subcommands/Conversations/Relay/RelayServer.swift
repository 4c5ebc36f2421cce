import CommandSupport
import Commands
import Messaging
import Networking
import Platform
import Primitives
import Terminal

/// Runs `cypher relay` until a signal or a failure ends the process.
package func serveRelay(_ settings: RelaySettings) throws {
    let listener = try Listener(on: settings.address, connections: RelayLimits.connections)
    let loop = try EventLoop()
    let bound: HostAndPort = try listener.address()
    let clients = try RelayClients(proxies: settings.proxies, isBesideTor: settings.torControl != nil, boundTo: bound)
    let server = try RelayServer(listener: listener, clients: clients, token: settings.token, on: loop)
    Console.error.note("listening on \(bound)")

    let service: OnionService? = settings.torControl.map {
        OnionService(for: bound, control: $0, key: settings.onionKey, on: loop)
    }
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
    private final class Visit {
        enum Stage {
            case arriving(ServerUpgrade)
            case member(WebSocket)
            /// The client has been told to go, and what it still sends is ignored.
            case leaving
        }

        let connection: TCPConnection
        var place: RelayClients.Place
        var stage: Stage = .arriving(ServerUpgrade())
        var timeout: RelayTimeout = RelayTimeout(connectedAt: MonotonicClock.now)
        /// The memory of the message that has arrived in part, and when that began.
        var unfinished: (size: Int, since: Duration) = (0, .zero)

        init(_ connection: TCPConnection, _ place: RelayClients.Place) {
            (self.connection, self.place) = (connection, place)
        }

        var isMember: Bool { if case .member = stage { true } else { false } }
    }

    /// The most connections that are accepted in one turn, so that a flood of them cannot keep the members waiting.
    private static let acceptLimit: Int = 64

    private let loop: EventLoop
    private let listener: Listener
    private let clients: RelayClients
    private let token: RelayToken?
    /// A server's frames are not masked, so all recipients share one framed copy.
    private let framer: WebSocket = WebSocket(.server, messageLimit: RelayLimits.message)
    private var acceptWatch: EventLoop.Watch?
    private var router: RelayRouter<Int> = RelayRouter()
    /// The connections, under keys that rise with their time of arrival.
    private var visits: [Int: Visit] = [:]
    private var lastKey: Int = 0
    private var unfinishedSize: Int = 0

    init(listener: Listener, clients: RelayClients, token: RelayToken?, on loop: EventLoop) throws {
        (self.listener, self.clients, self.token, self.loop) = (listener, clients, token, loop)
        acceptWatch = EventLoop.Watch(listener.socket, on: loop) { [weak self] _ in try self?.accept() }
        try sweep()
    }

    /// Runs once a second. It ends overdue connections, and resumes accepting if that had to stop.
    private func sweep() throws {
        let now: Duration = MonotonicClock.now
        for (key, visit) in visits where visit.timeout.isOverdue(at: now) {
            if visit.isMember { dismiss(key, .goingAway) } else { drop(key) }
        }
        clients.forgetIdle(at: now)
        try acceptWatch?.wait(for: .reading)
        loop.after(.seconds(1)) { [weak self] in try self?.sweep() }
    }

    private func accept() throws {
        for _ in 0..<Self.acceptLimit {
            switch listener.accept() {
            case .nobodyWaiting: return
            case .outOfResources: return try acceptWatch?.wait(for: []) ?? ()
            case .connection(let file): add(file)
            }
        }
    }

    /// At the limit the oldest connection that is no member makes way, so that idle ones cannot shut others out.
    private func add(_ file: File) {
        guard let place = clients.place(for: IPAddress(peerOf: file.descriptor)) else { return }
        if visits.count >= RelayLimits.connections, let oldest = visits.lazy.filter({ !$1.isMember }).map(\.key).min() {
            drop(oldest)
        }
        lastKey += 1
        let key: Int = lastKey
        let connection: TCPConnection? = try? TCPConnection(accepted: file, on: loop) { [weak self] in
            self?.handle($0, of: key)
        }
        visits[key] = connection.map { Visit($0, place) }
    }

    private func handle(_ event: TCPConnection.Event, of key: Int) {
        guard let visit = visits[key] else { return }
        switch event {
        case .received(let bytes):
            let frames: Int = receive(bytes[...], from: visit, key)
            let now: Duration = MonotonicClock.now
            visit.timeout.heard(at: now)
            if let pause = visit.place.read(bytes: bytes.count, frames: frames, at: now) {
                visit.connection.isPaused = true
                loop.after(pause) { [weak visit] in visit?.connection.isPaused = false }
            }
        case .drained: break
        case .ended, .unreachable: drop(key)
        }
    }

    /// Returns how many WebSocket frames there were.
    private func receive(_ bytes: ArraySlice<UInt8>, from visit: Visit, _ key: Int) -> Int {
        var rest: ArraySlice<UInt8> = bytes
        if case .arriving(let upgrade) = visit.stage { handshake(visit, key, upgrade, &rest) }
        guard case .member(let socket) = visit.stage else { return 0 }
        let input: WebSocket.Input = socket.receive(rest)
        if visit.unfinished.size == 0 || !input.messages.isEmpty { visit.unfinished.since = MonotonicClock.now }
        setUnfinishedSize(socket.unfinishedSize, of: key)
        for message in input.messages {
            guard let request = try? RelayRequest(parsing: message) else {
                dismiss(key, .malformed)
                return input.frames
            }
            deliver(router.route(request, from: key))
        }
        if socket.isOver { dismiss(key, .normal) } else { send(socket.takeOutput(), to: [key]) }
        while unfinishedSize > RelayLimits.totalUnfinished,
            let stalled = heaviestClient(by: \.unfinished.size).min(by: {
                $0.1.unfinished.since < $1.1.unfinished.since
            })
        {
            drop(stalled.key)
        }
        return input.frames
    }

    private func handshake(_ visit: Visit, _ key: Int, _ begun: ServerUpgrade, _ input: inout ArraySlice<UInt8>) {
        var upgrade: ServerUpgrade = begun
        do throws(RelayRefusal) {
            guard let request = try upgrade.receive(&input) else {
                visit.stage = .arriving(upgrade)
                return
            }
            visit.place = try clients.admit(visit.place, forwardedFor: request.forwardedFor)
            let mayOpen: Bool = token?.accepts(request.proof, for: request.channel) ?? true
            let deliveries: [RelayRouter<Int>.Delivery] = try router.admit(key, to: request.channel, mayOpen: mayOpen)
            visit.stage = .member(WebSocket(.server, messageLimit: RelayLimits.message))
            visit.timeout.admitted(at: MonotonicClock.now)
            visit.connection.send(request.response)
            for delivery in deliveries { deliver(delivery) }
        } catch {
            sendAndFinish(visit, with: error.response)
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
            guard let connection = visits[key]?.connection else { continue }
            if connection.backlog + bytes.count > RelayLimits.backlog {
                drop(key)
            } else {
                connection.send(shared: buffer)
            }
        }
        while loop.queuedBytes > RelayLimits.totalBacklog,
            let slowest = heaviestClient(by: \.connection.backlog).max(by: {
                $0.value.connection.backlog < $1.value.connection.backlog
            })
        {
            drop(slowest.key)
        }
    }

    /// Returns the connections that hold memory of some kind, of the client who holds the most of it.
    private func heaviestClient(by size: (Visit) -> Int) -> [(key: Int, value: Visit)] {
        var totals: [ObjectIdentifier: Int] = [:]
        for visit in visits.values { totals[visit.place.client, default: 0] += size(visit) }
        let heaviest: ObjectIdentifier? = totals.max { $0.value < $1.value }?.key
        return visits.filter { $1.place.client == heaviest && size($1) > 0 }
    }

    private func setUnfinishedSize(_ size: Int, of key: Int) {
        guard let visit = visits[key] else { return }
        unfinishedSize += size - visit.unfinished.size
        visit.unfinished.size = size
    }

    /// Starts the closing handshake. `status` is sent unless the WebSocket has already chosen one.
    private func dismiss(_ key: Int, _ status: WebSocket.Status) {
        guard let visit = visits[key], case .member(let socket) = visit.stage else { return }
        socket.close(status)
        setUnfinishedSize(0, of: key)
        sendAndFinish(visit, with: socket.takeOutput())
        deliver(router.remove(key))
    }

    private func sendAndFinish(_ visit: Visit, with bytes: [UInt8]) {
        visit.stage = .leaving
        visit.place.isMember = false
        visit.timeout.dismissed(at: MonotonicClock.now)
        visit.connection.send(bytes)
        visit.connection.finish()
    }

    /// Drops a connection at once. The others hear of it after the current delivery, so that all see the same order.
    private func drop(_ key: Int) {
        setUnfinishedSize(0, of: key)
        visits.removeValue(forKey: key)?.connection.discardBacklog()
        loop.beforeWaiting { [weak self] in
            guard let self else { return }
            deliver(router.remove(key))
        }
    }
}
