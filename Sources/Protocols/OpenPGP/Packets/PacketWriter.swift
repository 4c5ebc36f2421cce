import Primitives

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
