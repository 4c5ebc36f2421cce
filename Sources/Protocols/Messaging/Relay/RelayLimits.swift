/// What a relay allows. docs/relay.md and the help of `cypher relay` state the same figures.
package enum RelayLimits {
    /// The bytes that one frame carries.
    package static let payload: Int = 256 << 10
    /// A payload behind its type and a peer.
    package static let message: Int = payload + 5

    package static let channels: Int = 1024
    package static let membersOfChannel: Int = 64
    package static let members: Int = 2048
    /// Members, and those who are still arriving or leaving. More wait in the kernel's queue.
    package static let connections: Int = members + 1024

    /// The bytes that are read from one connection in a second.
    package static let rate: Int = 4 << 20
    /// How far a connection may run ahead of that rate.
    package static let burst: Duration = .seconds(2)
    /// Counted on top of each WebSocket frame, since tiny ones cost work too.
    package static let frameCost: Int = 256

    /// The bytes that may wait for one reader, and for all of them. A large frame is held and counted once.
    package static let backlog: Int = 16 << 20
    package static let totalBacklog: Int = 256 << 20

    /// The time for the opening handshake, and for the closing one.
    package static let handshake: Duration = .seconds(15)
    package static let idle: Duration = .seconds(90)
}
