import Glibc
import Messaging
import Networking
import Platform
import Primitives

/// An onion service of the user's tor, which ends when this is released. If it fails, the loop throws the cause.
final class OnionService {
    private static let timeout: Duration = .seconds(180)

    private var publisher: OnionPublisher
    private var connection: TCPConnection?

    /// The service's URL, once tor has made it.
    var url: RelayURL? { publisher.url }
    var isPublished: Bool { publisher.isPublished }

    init(for listener: HostAndPort, control: TorControlAddress, key: OnionKey?, on loop: EventLoop) {
        let loopback: [String: String] = ["0.0.0.0": "127.0.0.1", "::": "::1"]
        let target = HostAndPort(host: loopback[listener.host] ?? listener.host, port: listener.port)
        publisher = OnionPublisher(target: target, key: key) { path in
            try? File(path: path, flags: O_RDONLY | O_NONBLOCK).readSecret(limit: OnionPublisher.cookieSize)
        }
        let handler: (TCPConnection.Event) throws -> Void = { [weak self] event in
            switch event {
            case .received(let bytes):
                for command in try self?.publisher.receive(bytes) ?? [] { try self?.connection?.send(secret: command) }
            case .drained: break
            case .unreachable(let cause): throw TorControlError.unreachable(control, cause)
            case .ended: throw TorControlError.disconnected
            }
        }
        let greeting: [UInt8] = OnionPublisher.greeting
        connection =
            switch control {
            case .port(let address): TCPConnection(to: address, greeting: greeting, on: loop, handler: handler)
            case .socket(let path): TCPConnection(to: Path(path), greeting: greeting, on: loop, handler: handler)
            }
        loop.after(Self.timeout) { [weak self] in
            if let self, !isPublished { throw TorControlError.timedOut }
        }
    }
}
