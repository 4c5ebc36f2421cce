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

/// The content of every frame from a guest to the host. Without a post it is an acknowledgement or a heartbeat.
struct GuestMessage {
    /// The guest has every entry before this one.
    let next: UInt64
    /// The X25519 key to which the next master key is to be wrapped.
    let exchangeKey: [UInt8]
    /// A signed `Post`, or no bytes.
    let post: Block

    var encoded: Block { Block(joining: [next.bigEndianBytes(8), exchangeKey, post]) }
}

extension GuestMessage {
    init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        self.init(next: try cursor.integer(), exchangeKey: try cursor.bytes(keySize), post: cursor.rest())
    }
}

/// A member's message to the room. It is signed, since all members hold the room's key.
package struct Post {
    package enum Content {
        case line(Block)
        /// The pieces that follow add up to `paddedSize` bytes, of which the first `size` are the file.
        case file(name: String, size: Int, paddedSize: Int)
        case piece(Block)
        /// The author asks the host for new keys.
        case rekey
        case goodbye
    }

    let author: MemberID
    /// The position among the author's posts, from 0.
    let number: UInt64
    /// Those for whom the author wrote it. It is nil only in a room of version 1.
    let audience: Audience?
    let content: Content
    /// The encoded post with its signature.
    let signed: Block

    init(_ content: Content, number: UInt64, for audience: Audience?, by signer: Signer) throws {
        author = signer.member.id
        self.number = number
        self.audience = audience
        self.content = content
        let header: [UInt8] = author.bytes + number.bigEndianBytes(8) + (audience?.bytes ?? [])
        signed = try signer.sign(
            Block(joining: [header, content.encoded]),
            for: Self.purpose(in: audience == nil ? .unaddressed : .addressed))
    }

    /// Parses a post, and throws unless one of `members` signed it.
    init(_ signed: Block, byOneOf members: [Member], in version: RoomVersion) throws {
        var cursor = Cursor(signed)
        let author = try MemberID(&cursor)
        guard let member = members.first(where: { $0.id == author }) else { throw FrameError.forged }
        cursor = Cursor(try member.verify(signed, for: Self.purpose(in: version), []))
        self.author = try MemberID(&cursor)
        number = try cursor.integer()
        audience = version == .addressed ? try Audience(&cursor) : nil
        content = try Content(cursor.rest())
        self.signed = signed
    }

    private static func purpose(in version: RoomVersion) -> String { version == .addressed ? "addressed post" : "post" }
}

/// A member's posts that are not signed yet, because their audience is not known.
struct Drafts {
    private var contents: [Post.Content] = []
    private var size: Int = 0

    var count: Int { contents.count }
    var isEmpty: Bool { contents.isEmpty }
    var isFull: Bool { size >= 8 << 20 || count >= 2048 }

    mutating func append(_ content: Post.Content) {
        contents.append(content)
        size += content.encoded.count
    }

    mutating func pop() -> Post.Content? {
        guard let content = contents.first else { return nil }
        size -= content.encoded.count
        return contents.removeFirst()
    }
}

extension Post.Content {
    package init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        switch try cursor.byte() {
        case 1: self = .line(try cursor.line())
        case 2:
            let (size, paddedSize): (Int, Int) = (try cursor.length(width: 4), try cursor.length(width: 4))
            guard size <= SharedFile.sizeLimit, (size...Padding.largest * 11 / 10).contains(paddedSize) else {
                throw FrameError.malformed
            }
            let name = String(decoding: try cursor.field(lengthWidth: 1), as: UTF8.self)
            self = .file(name: name, size: size, paddedSize: paddedSize)
        case 3:
            guard cursor.remaining.count <= SharedFile.pieceSize else { throw FrameError.malformed }
            self = .piece(cursor.rest())
        case 4: self = .rekey
        case 5: self = .goodbye
        default: throw FrameError.malformed
        }
        try cursor.finish()
    }

    fileprivate var encoded: Block {
        switch self {
        case .line(let text): return Block(joining: [[1] as [UInt8], text])
        case .file(let name, let size, let paddedSize):
            let sizes: [UInt8] = size.bigEndianBytes(4) + paddedSize.bigEndianBytes(4)
            return Block([2] + sizes + Array(name.utf8.prefix(255)).prefixed(lengthWidth: 1))
        case .piece(let bytes): return Block(joining: [[3] as [UInt8], bytes])
        case .rekey: return [4]
        case .goodbye: return [5]
        }
    }
}
