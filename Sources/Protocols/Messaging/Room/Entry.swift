import Primitives

/// One step in the order that the host gives a room. The host signs each, together with its frame's header.
package enum Entry {
    case heartbeat
    /// A `Post`, as its author signed it.
    case post(Block)
    case joined(Member)
    case left(MemberID, Departure)
    /// The next epoch's master key for one member. That epoch begins after the last of these.
    case key(WrappedKey, to: MemberID, isLast: Bool)
    case closed

    package init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        switch try cursor.byte() {
        case 0: self = .heartbeat
        case 1: self = .post(cursor.rest())
        case 2: self = .joined(try Member(reading: &cursor))
        case 3:
            let id = try MemberID(&cursor)
            guard let departure = Departure(rawValue: try cursor.byte()) else { throw FrameError.malformed }
            self = .left(id, departure)
        case 4: self = .key(try WrappedKey(&cursor), to: try MemberID(&cursor), isLast: try cursor.byte() == 1)
        case 5: self = .closed
        default: throw FrameError.malformed
        }
        try cursor.finish()
    }

    package var encoded: Block {
        let fields: (kind: UInt8, rest: any ByteString) =
            switch self {
            case .heartbeat: (0, [UInt8]())
            case .post(let signed): (1, signed)
            case .joined(let member): (2, member.encoded)
            case .left(let id, let departure): (3, id.bytes + [departure.rawValue])
            case .key(let key, let id, let isLast): (4, key.encoded + id.bytes + [UInt8(isLast ? 1 : 0)])
            case .closed: (5, [UInt8]())
            }
        return Block(joining: [[fields.kind], fields.rest])
    }
}

/// What is in every frame from a guest to the host. Without a post it is an acknowledgement or a heartbeat.
struct Reply {
    /// The guest has every entry before this one.
    let next: UInt64
    /// The X25519 key to which the next master key is to be wrapped.
    let exchangeKey: [UInt8]
    /// A `Post`, or nothing.
    let post: Block

    var encoded: Block { Block(joining: [next.bigEndianBytes(8), exchangeKey, post]) }
}

extension Reply {
    init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        self.init(next: try cursor.integer(), exchangeKey: try cursor.bytes(keySize), post: cursor.rest())
    }
}
