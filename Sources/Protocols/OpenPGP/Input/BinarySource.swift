import Primitives

/// Passes binary packets on untouched. It follows their lengths only to stop where armor or a last line end was
/// appended to them. Anything else that is no packet goes on to the parser, which names the fault.
final class BinarySource: Source {
    private let input: Lookahead
    /// The distance to the next header, or nil once all the rest of the input is to be passed on.
    private var boundary: Int? = 0
    private var isInPartialBody: Bool = false

    init(_ input: Lookahead) { self.input = input }

    func next() throws -> Block? {
        if boundary == 0 {
            guard try isInPartialBody || !isAtText() else { return nil }
            boundary = step(over: try input.peek(PacketOutline.longestHeader))
        }
        let bytes: Block = try input.available()
        while let offset = boundary, offset + PacketOutline.longestHeader <= bytes.count {
            guard isInPartialBody || !Self.mayStartText(bytes[offset]) else { break }
            boundary = step(over: bytes.dropFirst(offset)).map { offset + $0 }
        }
        let block: Block = input.take(boundary ?? bytes.count)
        boundary = boundary.map { $0 - block.count }
        return block.isEmpty ? nil : block
    }

    /// Whether `byte` is ASCII, or the first byte of a byte-order mark.
    private static func mayStartText(_ byte: UInt8) -> Bool { byte < 0x80 || byte == 0xEF || byte >= 0xFE }

    private func isAtText() throws -> Bool {
        guard let first = try input.byte(at: 0), Self.mayStartText(first) else { return false }
        if first >= 0x80 {
            let start: Block = try input.peek(3)
            let marks: [[UInt8]] = [[0xEF, 0xBB, 0xBF], [0xFF, 0xFE], [0xFE, 0xFF]]
            guard marks.contains(where: { start.starts(with: $0) }) else { return false }
        }
        let prefix: Block = try input.peek(InputShape.prefixSize)
        return prefix.mentionsArmor || prefix.allSatisfy(\.isBlankOrLineEnd) || InputShape.holdsOpenPGP(prefix)
    }

    /// Returns the distance from the header in `bytes` to the next one.
    private func step(over bytes: Block) -> Int? {
        guard let outline = PacketOutline(bytes, continuing: isInPartialBody) else { return nil }
        isInPartialBody = outline.isPartial
        return outline.bodySize.map { outline.headerSize + $0 }
    }
}
