import Networking
import Platform
import Primitives
import SSH

/// Carries the requests of SSH clients to `answer`, one at a time, and the replies back.
///
/// Each client gets one read in a turn of the loop, so none can keep the others waiting by what it sends or withholds.
final class AgentServer {
    static let clientLimit: Int = 1024
    /// When all places are taken, a client that has been silent for this long gives its place to a new one.
    private static let patience: Duration = .seconds(1)

    private final class Client {
        let connection: RequestConnection
        var reader: AgentRequestReader = AgentRequestReader()
        var lastActive: Duration = MonotonicClock.now

        init(_ connection: RequestConnection) { self.connection = connection }
    }

    private let listener: PrivateListener
    private let loop: EventLoop
    private let answer: (AgentRequest) -> AgentReply
    private var acceptWatch: EventLoop.Watch?
    private var clients: [Int: Client] = [:]
    private var lastKey: Int = 0

    init(_ listener: PrivateListener, _ loop: EventLoop, _ answer: @escaping (AgentRequest) -> AgentReply) throws {
        (self.listener, self.loop, self.answer) = (listener, loop, answer)
        acceptWatch = EventLoop.Watch(listener.socket, on: loop) { [weak self] _ in try self?.accept() }
        try acceptWatch?.wait(for: .reading)
    }

    private func accept() throws {
        guard clients.count < listener.capacity || dropIdlest() else { return try pauseAccepting() }
        switch listener.accept() {
        case .nobodyWaiting: break
        case .outOfResources: if !dropIdlest() { try pauseAccepting() }
        case .connection(let file):
            lastKey += 1
            let key: Int = lastKey
            let connection = try? RequestConnection(accepted: file, on: loop) { [weak self] in self?.serve(key) }
            clients[key] = connection.map(Client.init)
        }
    }

    /// New clients wait in the kernel's queue meanwhile.
    private func pauseAccepting() throws {
        try acceptWatch?.wait(for: [])
        loop.after(.milliseconds(20)) { [weak self] in try self?.acceptWatch?.wait(for: .reading) }
    }

    /// Returns whether a client was idle. One whose request is waiting for its turn is not.
    private func dropIdlest() -> Bool {
        guard let (key, client) = clients.min(by: { $0.value.lastActive < $1.value.lastActive }),
            MonotonicClock.now - client.lastActive >= Self.patience, !client.connection.hasInput
        else { return false }
        clients[key] = nil
        return true
    }

    private func serve(_ key: Int) {
        guard let client = clients[key] else { return }
        if (try? advance(client)) != true { clients[key] = nil }
        client.lastActive = MonotonicClock.now
    }

    /// Returns whether the connection goes on. The user is not asked for a passphrase for a client that has gone.
    private func advance(_ client: Client) throws -> Bool {
        guard var input = try client.connection.proceed(limit: client.reader.wanted)?.block else { return false }
        guard let request = try client.reader.read(&input) else { return true }
        guard !client.connection.isAbandoned else { return false }
        try client.connection.reply(answer(request).encoded)
        return true
    }
}
