import Primitives

/// The number that a relay gives a connection within its channel. It proves nothing.
package typealias PeerID = UInt32

/// What a relay tells a member of a channel, each in one binary WebSocket message. docs/relay.md has the layout.
package enum RelayEvent: Equatable, Sendable {
    /// Always the first, and only the first.
    case welcome(you: PeerID, others: [PeerID])
    case arrived(PeerID)
    case left(PeerID)
    case frame(from: PeerID, [UInt8])

    package init(parsing message: [UInt8]) throws(RelayError) {
        self = try parseRelayMessage(message) { cursor in
            switch try cursor.byte() {
            case 1:
                var peers: [PeerID] = []
                let you: PeerID = try cursor.integer()
                while !cursor.isAtEnd { peers.append(try cursor.integer()) }
                return .welcome(you: you, others: peers)
            case 2: return .arrived(try cursor.integer())
            case 3: return .left(try cursor.integer())
            case 4: return .frame(from: try cursor.integer(), try cursor.payload())
            default: throw RelayError.malformedMessage
            }
        }
    }

    package var encoded: [UInt8] {
        switch self {
        case .welcome(let you, let others): [1] + ([you] + others).flatMap { $0.bigEndianBytes(4) }
        case .arrived(let peer): [2] + peer.bigEndianBytes(4)
        case .left(let peer): [3] + peer.bigEndianBytes(4)
        case .frame(let peer, let payload): [4] + peer.bigEndianBytes(4) + payload
        }
    }
}

/// What a member asks of the relay. Each member's frames are delivered in the order it sent them.
package enum RelayRequest: Equatable, Sendable {
    /// To every other member.
    case broadcast([UInt8])
    /// To one member, or to nobody if it has left.
    case send(to: PeerID, [UInt8])

    package init(parsing message: [UInt8]) throws(RelayError) {
        self = try parseRelayMessage(message) { cursor in
            switch try cursor.byte() {
            case 1: return .broadcast(try cursor.payload())
            case 2: return .send(to: try cursor.integer(), try cursor.payload())
            default: throw RelayError.malformedMessage
            }
        }
    }

    package var encoded: [UInt8] {
        switch self {
        case .broadcast(let payload): [1] + payload
        case .send(let peer, let payload): [2] + peer.bigEndianBytes(4) + payload
        }
    }
}

private func parseRelayMessage<Message>(
    _ bytes: [UInt8], with read: (inout Cursor) throws -> Message
) throws(RelayError) -> Message {
    var cursor = Cursor(bytes)
    guard let message = try? read(&cursor), cursor.isAtEnd else { throw .malformedMessage }
    return message
}

extension Cursor {
    /// Leaves unread what is over the limit.
    fileprivate mutating func payload() throws -> [UInt8] { try bytes(min(remaining.count, RelayLimits.payload)) }
}
