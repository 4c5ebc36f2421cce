import Glibc
import Messaging
import Networking
import Platform
import Primitives

/// An onion service of the user's tor, which ends when this is released. If it fails, the loop throws the cause.
final class OnionService {
    private static let patience: Duration = .seconds(180)

    private var publisher: OnionPublisher
    private var connection: Connection?

    /// Nil until tor has made the service.
    var url: RelayURL? { publisher.url }
    var isPublished: Bool { publisher.isPublished }

    init(for listener: HostAndPort, control: HostAndPort, on loop: EventLoop) {
        let loopback: [String: String] = ["0.0.0.0": "127.0.0.1", "::": "::1"]
        let target = HostAndPort(host: loopback[listener.host] ?? listener.host, port: listener.port)
        publisher = OnionPublisher(target: target) { path in
            try? File(path: path, flags: O_RDONLY | O_NONBLOCK).readSecret(limit: OnionPublisher.cookieSize)
        }
        connection = Connection(to: control, greeting: OnionPublisher.greeting, on: loop) { [weak self] event in
            switch event {
            case .received(let bytes):
                for command in try self?.publisher.receive(bytes) ?? [] { try self?.connection?.send(secret: command) }
            case .drained: break
            case .unreachable(let cause): throw TorControlError.unreachable(control, cause)
            case .ended: throw TorControlError.disconnected
            }
        }
        loop.after(Self.patience) { [weak self] in
            if let self, !isPublished { throw TorControlError.timedOut }
        }
    }
}
