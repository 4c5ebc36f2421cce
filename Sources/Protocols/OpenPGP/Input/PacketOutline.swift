import Primitives

/// As much of a packet header (RFC 9580, 4.2) as it takes to recognise binary data and to find where it ends.
struct PacketOutline {
    static let longestHeader: Int = 6

    private(set) var type: UInt8 = 0
    private(set) var headerCount: Int = 0
    /// Nil if the packet runs to the end of the input.
    private(set) var bodyCount: Int?
    /// Whether another length follows the body.
    private(set) var isPartial: Bool = false

    /// Reads a header, or just a length where one is `continuing` a partial body.
    init?(_ bytes: Block, continuing: Bool = false) {
        var cursor = Cursor(bytes)
        do {
            let first: UInt8 = continuing ? 0xC0 : try cursor.byte()
            guard first >= 0x80 else { return nil }
            if first >= 0xC0 {
                type = first & 0x3F
                try readLength(&cursor)
            } else {
                type = first >> 2 & 0x0F
                bodyCount = first & 3 == 3 ? nil : try cursor.length(width: 1 << Int(first & 3))
            }
        } catch {
            return nil
        }
        headerCount = bytes.count - cursor.remaining.count
    }

    private mutating func readLength(_ cursor: inout Cursor) throws(Cursor.Truncated) {
        let first: Int = try cursor.length(width: 1)
        switch first {
        case ..<192: bodyCount = first
        case ..<224: bodyCount = (first - 192) << 8 + 192 + (try cursor.length(width: 1))
        case 255: bodyCount = try cursor.length(width: 4)
        default: (bodyCount, isPartial) = (1 << (first & 0x1F), true)
        }
    }

    /// Whether `bytes` start as keys, signatures and messages do. Few other things pass by chance.
    static func opensData(_ bytes: Block) -> Bool {
        guard let outline = PacketOutline(bytes) else { return false }
        let body: Block = bytes.dropFirst(outline.headerCount)
        guard let first = body.first else { return false }
        let count: Int? = outline.isPartial ? nil : outline.bodyCount
        let isSmall: Bool = count.map { (4..<1 << 20).contains($0) } ?? false
        switch outline.type {
        case 1, 4: return isSmall && (first == 3 || first == 6)
        case 2, 3, 5, 6: return isSmall && (3...6).contains(first)
        case 8: return (outline.bodyCount ?? 512) >= (outline.isPartial ? 512 : 3) && first <= 3
        case 10: return count == 3 && body.starts(with: "PGP".utf8)
        case 11: return "btu".utf8.contains(first) && body.dropFirst().first ?? 0xFF < 0x20
        case 18, 20: return first == 1 || first == 2
        default: return false
        }
    }
}
