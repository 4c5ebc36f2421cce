import Primitives

/// The length that stands before a packet's body, or before a part of that (RFC 9580, 4.2).
enum BodyLength {
    /// The body ends after this many bytes.
    case whole(Int)
    /// Another length follows after this many bytes.
    case partial(Int)
    /// The body runs to the end of the stream.
    case indeterminate

    /// Reads a length in the OpenPGP format (RFC 9580, 4.2.1). `number` reads a number of so many octets.
    init(reading number: (Int) throws -> Int) throws {
        let first: Int = try number(1)
        switch first {
        case ..<192: self = .whole(first)
        case ..<224: self = .whole((first - 192) << 8 + (try number(1)) + 192)
        case ..<255: self = .partial(1 << (first & 0x1F))
        default: self = .whole(try number(4))
        }
    }
}

/// Reads the rest of a packet header that starts with `first`, in either format (RFC 9580, 4.2).
func packetHeader(startingWith first: UInt8, reading number: (Int) throws -> Int) throws -> (PacketType, BodyLength) {
    guard first & 0x80 != 0 else { throw OpenPGPError.malformed("bytes that are no packet") }
    if first & 0x40 != 0 { return (PacketType(first & 0x3F), try BodyLength(reading: number)) }
    let lengthType: UInt8 = first & 3
    return (PacketType(first >> 2 & 0x0F), lengthType == 3 ? .indeterminate : .whole(try number(1 << lengthType)))
}

/// Splits a stream into packets (RFC 9580, 4.2), in both header formats.
package final class PacketReader {
    private let source: BufferedSource
    /// The packet that `peek` has found and `take` has not yet handed out.
    private var upcoming: PacketBody?
    private var ignored: Int = 0

    package init(_ source: any Source) { self.source = BufferedSource(source) }

    /// Returns the type of the next packet, or nil at the end. The body before it must have been read to its end.
    package func peek() throws -> PacketType? {
        if upcoming == nil { upcoming = try readHeader() }
        return upcoming?.type
    }

    /// Works like `peek`, but passes over what a reader must ignore.
    package func peekSignificant() throws -> PacketType? {
        while let type = try peek() {
            guard type.isFiller || type.isNonCritical else { return type }
            ignored += 1
            try Limit.ignoredPackets.check(ignored)
            try take().drain()
        }
        return nil
    }

    /// Returns the next packet's body as a stream.
    func take() throws -> PacketBody {
        guard try peek() != nil, let body = upcoming else { throw OpenPGPError.truncated }
        upcoming = nil
        return body
    }

    /// Reads the next packet into memory.
    package func takeWhole() throws -> Packet {
        let body: PacketBody = try take()
        try Limit.packetSize.check(body.statedLength ?? 0)
        guard let bytes = try body.collect(limit: Limit.packetSize.maximum) else {
            throw OpenPGPError.overLimit(.packetSize)
        }
        return Packet(body.type, bytes)
    }

    private func readHeader() throws -> PacketBody? {
        guard let first = try source.next(upTo: 1)?.first else { return nil }
        let (type, length) = try packetHeader(startingWith: first, reading: source.number)
        if case .partial = length, !type.isData {
            throw OpenPGPError.malformed("a \(type) packet with partial lengths")
        }
        return PacketBody(type, length, from: source)
    }
}

/// The body of one packet, without the length headers between its parts.
final class PacketBody: Source {
    /// Shorter pieces are gathered, so that a body in one-byte parts costs later stages no more than any other.
    private static let smallestPiece: Int = 512

    let type: PacketType
    /// The length that the header gives, or nil for a body that comes in parts or runs to the end.
    private(set) var statedLength: Int?
    private let source: BufferedSource
    private var remaining: BodyLength

    fileprivate init(_ type: PacketType, _ length: BodyLength, from source: BufferedSource) {
        self.type = type
        self.source = source
        remaining = length
        if case .whole(let count) = length { statedLength = count }
    }

    func next() throws -> Block? {
        guard let first = try nextPiece() else { return nil }
        guard first.count < Self.smallestPiece else { return first }
        var pieces: [Block] = [first]
        var missing: Int = Self.smallestPiece - first.count
        while missing > 0, let piece = try nextPiece(upTo: missing) {
            pieces.append(piece)
            missing -= piece.count
        }
        return pieces.joinedBlock
    }

    private func nextPiece(upTo limit: Int = .max) throws -> Block? {
        if case .partial(0) = remaining { remaining = try BodyLength(reading: source.number) }
        switch remaining {
        case .indeterminate: return try source.next(upTo: limit)
        case .whole(0): return nil
        case .whole(let count), .partial(let count):
            guard let piece = try source.next(upTo: min(count, limit)) else { throw OpenPGPError.truncated }
            let left: Int = count - piece.count
            remaining = if case .whole = remaining { .whole(left) } else { .partial(left) }
            return piece
        }
    }
}

extension BufferedSource {
    /// Reads exactly `count` bytes, or throws.
    func exactly(_ count: Int) throws -> [UInt8] {
        let block: Block = try read(count)
        guard block.count == count else { throw OpenPGPError.truncated }
        return [UInt8](revealing: block)
    }

    func octet() throws -> UInt8 {
        guard let octet = try next(upTo: 1)?.first else { throw OpenPGPError.truncated }
        return octet
    }

    fileprivate func number(_ width: Int) throws -> Int {
        try (0..<width).reduce(0) { number, _ in number << 8 | Int(try octet()) }
    }

}

/// Frames a stream of unknown length as one packet, with partial body lengths (RFC 9580, 4.2.1.4).
/// A body shorter than one part gets an ordinary length. No data is copied.
final class PacketWriter: Sink {
    private static let partExponent: UInt8 = 18
    private static let partSize: Int = 1 << Int(partExponent)

    private let next: any Sink
    private var waiting: BlockQueue
    /// The packet's first octet, until it is written together with the first length.
    private var unwritten: [UInt8]

    /// `fields` are the start of the body.
    init(_ type: PacketType, fields: [UInt8], to next: any Sink) {
        self.next = next
        waiting = BlockQueue([Block(fields)])
        unwritten = [type.encoded]
    }

    func write(_ block: Block) throws {
        waiting.append(block)
        while waiting.count >= Self.partSize {
            try writePart(length: [0xE0 | Self.partExponent], count: Self.partSize)
        }
    }

    func finish() throws {
        try writePart(length: Packet.encodedLength(waiting.count), count: waiting.count)
        try next.finish()
    }

    private func writePart(length: [UInt8], count: Int) throws {
        try next.write(bytes: unwritten + length)
        unwritten = []
        for block in waiting.take(count) { try next.write(block) }
    }
}
