import Primitives

/// As much of a packet header (RFC 9580, 4.2) as it takes to recognise binary data and to find where it ends.
struct PacketOutline {
    static let longestHeader: Int = 6

    private(set) var type: PacketType = PacketType(0)
    private(set) var headerSize: Int = 0
    /// The size of the body, or nil if the packet runs to the end of the input.
    private(set) var bodySize: Int?
    /// Whether another length follows the body.
    private(set) var isPartial: Bool = false

    /// Reads a header, or just a length where one is `continuing` a partial body.
    init?(_ bytes: Block, continuing: Bool = false) {
        var cursor = Cursor(bytes)
        do {
            let first: UInt8 = continuing ? 0xC0 : try cursor.byte()
            guard first >= 0x80 else { return nil }
            if first >= 0xC0 {
                type = PacketType(first & 0x3F)
                try readLength(&cursor)
            } else {
                type = PacketType(first >> 2 & 0x0F)
                bodySize = first & 3 == 3 ? nil : try cursor.length(width: 1 << Int(first & 3))
            }
        } catch {
            return nil
        }
        headerSize = bytes.count - cursor.remaining.count
    }

    private mutating func readLength(_ cursor: inout Cursor) throws(Cursor.Truncated) {
        let first: Int = try cursor.length(width: 1)
        switch first {
        case ..<192: bodySize = first
        case ..<224: bodySize = (first - 192) << 8 + 192 + (try cursor.length(width: 1))
        case 255: bodySize = try cursor.length(width: 4)
        default:
            bodySize = 1 << (first & 0x1F)
            isPartial = true
        }
    }

    /// Whether `bytes` start as keys, signatures and messages do. Few other things pass by chance.
    static func startsOpenPGP(_ bytes: Block) -> Bool {
        guard let outline = PacketOutline(bytes) else { return false }
        let body: Block = bytes.dropFirst(outline.headerSize)
        guard let first = body.first else { return false }
        let count: Int? = outline.isPartial ? nil : outline.bodySize
        let isSmall: Bool = count.map { (4..<1 << 20).contains($0) } ?? false
        switch outline.type {
        case .publicKeyEncryptedSessionKey, .onePassSignature: return isSmall && (first == 3 || first == 6)
        case .signature, .symmetricKeyEncryptedSessionKey, .secretKey, .publicKey:
            return isSmall && (3...6).contains(first)
        case .compressedData: return (outline.bodySize ?? 512) >= (outline.isPartial ? 512 : 3) && first <= 3
        case .marker: return count == 3 && body.starts(with: "PGP".utf8)
        case .literalData: return "btu".utf8.contains(first) && (body.dropFirst().first ?? 0xFF) < 0x20
        case .integrityProtectedData, .ocbEncryptedData: return first == 1 || first == 2
        default: return false
        }
    }
}
