import Messaging
import Networking
import Platform

/// Accepts connections, and passes their frames on as `RelayRouter` says. It keeps and prints nothing of them.
final class RelayServer {
    private final class Visitor {
        enum Stage {
            case arriving(ServerUpgrade)
            case member(WebSocket)
            /// It has been told to go, and what it still sends is ignored.
            case leaving
        }

        let connection: Connection
        var stage: Stage = .arriving(ServerUpgrade())
        var meter: RelayMeter = RelayMeter(connectedAt: MonotonicClock.now)

        init(_ connection: Connection) { self.connection = connection }
    }

    private let loop: EventLoop
    private let listener: Listener
    /// A server's frames are not masked, so one framing does for all recipients, who then share its memory.
    private let framer: WebSocket = WebSocket(.server, messageLimit: RelayLimits.message)
    private var door: EventLoop.Watch?
    private var router: RelayRouter<Int> = RelayRouter()
    private var visitors: [Int: Visitor] = [:]
    private var lastKey: Int = 0

    init(listener: Listener, on loop: EventLoop) throws {
        (self.listener, self.loop) = (listener, loop)
        door = EventLoop.Watch(listener.socket, on: loop) { [weak self] _ in try self?.accept() }
        try sweep()
    }

    /// Once a second: ends what is overdue, and opens the door again if it had to be shut.
    private func sweep() throws {
        let now: Duration = MonotonicClock.now
        for (key, visitor) in visitors where visitor.meter.isOverdue(at: now) {
            if case .member = visitor.stage { dismiss(key, .goingAway) } else { drop(key) }
        }
        try door?.wait(for: .reading)
        loop.after(.seconds(1)) { [weak self] in try self?.sweep() }
    }

    private func accept() throws {
        while visitors.count < RelayLimits.connections {
            let accepted: Listener.Accepted = listener.accept()
            if case .nobodyWaiting = accepted { return }
            guard case .connection(let file) = accepted else { break }
            lastKey += 1
            let key: Int = lastKey
            let connection: Connection? = try? Connection(accepted: file, on: loop) { [weak self] in
                self?.handle($0, of: key)
            }
            visitors[key] = connection.map(Visitor.init)
        }
        try door?.wait(for: [])
    }

    private func handle(_ event: Connection.Event, of key: Int) {
        guard let visitor = visitors[key] else { return }
        switch event {
        case .received(let bytes):
            let frames: Int = receive(bytes[...], from: visitor, key)
            guard let pause = visitor.meter.read(bytes: bytes.count, frames: frames, at: MonotonicClock.now) else {
                return
            }
            visitor.connection.isPaused = true
            loop.after(pause) { [weak visitor] in visitor?.connection.isPaused = false }
        case .drained: break
        case .ended, .unreachable: drop(key)
        }
    }

    /// Returns how many WebSocket frames there were.
    private func receive(_ bytes: ArraySlice<UInt8>, from visitor: Visitor, _ key: Int) -> Int {
        var rest: ArraySlice<UInt8> = bytes
        if case .arriving(let upgrade) = visitor.stage { greet(visitor, key, upgrade, &rest) }
        guard case .member(let socket) = visitor.stage else { return 0 }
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

    private func greet(_ visitor: Visitor, _ key: Int, _ begun: ServerUpgrade, _ input: inout ArraySlice<UInt8>) {
        var upgrade: ServerUpgrade = begun
        do throws(RelayRefusal) {
            guard let (channel, response) = try upgrade.receive(&input) else {
                visitor.stage = .arriving(upgrade)
                return
            }
            let deliveries: [RelayRouter<Int>.Delivery] = try router.admit(key, to: channel)
            visitor.stage = .member(WebSocket(.server, messageLimit: RelayLimits.message))
            visitor.meter.admitted(at: MonotonicClock.now)
            visitor.connection.send(response)
            for delivery in deliveries { deliver(delivery) }
        } catch {
            seeOff(visitor, with: error.response)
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
            guard let connection = visitors[key]?.connection else { continue }
            if connection.backlog + bytes.count > RelayLimits.backlog {
                drop(key)
            } else {
                connection.send(shared: buffer)
            }
        }
        while loop.queuedBytes > RelayLimits.totalBacklog,
            let slowest = visitors.max(by: { $0.value.connection.backlog < $1.value.connection.backlog })
        {
            drop(slowest.key)
        }
    }

    /// Closes in good order. `status` is sent unless the WebSocket has already chosen one.
    private func dismiss(_ key: Int, _ status: WebSocket.Status) {
        guard let visitor = visitors[key], case .member(let socket) = visitor.stage else { return }
        socket.close(status)
        seeOff(visitor, with: socket.takeOutput())
        deliver(router.remove(key))
    }

    private func seeOff(_ visitor: Visitor, with lastWords: [UInt8]) {
        visitor.stage = .leaving
        visitor.meter.dismissed(at: MonotonicClock.now)
        visitor.connection.send(lastWords)
        visitor.connection.finish()
    }

    /// The others hear of it after the delivery in hand, so that all see the same order.
    private func drop(_ key: Int) {
        visitors.removeValue(forKey: key)?.connection.discardBacklog()
        loop.beforeWaiting { [weak self] in
            guard let self else { return }
            deliver(router.remove(key))
        }
    }
}
