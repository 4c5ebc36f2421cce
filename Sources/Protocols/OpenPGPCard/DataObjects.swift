import Primitives

/// The BER-TLV data objects in an answer, by their tags (4.4.4). Cards differ in whether they send the template around
/// the objects, so the contents of a template count as if they stood beside it.
struct DataObjects {
    private static let templates: Set<Int> = [0x6E, 0x73, 0x7A, 0xF9, 0x7F49]
    private static let depthLimit: Int = 4

    private var values: [Int: [UInt8]] = [:]

    /// The objects must not be secret.
    init(_ answer: SecretBytes) throws(CardError) {
        guard (try? read(answer.block, depth: 0)) != nil else { throw .malformed("a data object is damaged") }
    }

    subscript(tag: Int) -> [UInt8]? { values[tag] }

    /// Encodes a tag of one or two bytes and a length of under 64 KiB.
    static func header(_ tag: Int, length: Int) -> [UInt8] {
        let width: Int = length > 0xFF ? 2 : 1
        let marker: [UInt8] = length < 0x80 ? [] : [0x80 | UInt8(width)]
        return tag.bigEndianBytes(tag > 0xFF ? 2 : 1) + marker + length.bigEndianBytes(width)
    }

    static func encode(_ tag: Int, _ parts: [any ByteString]) -> SecretBytes {
        SecretBytes(joining: [header(tag, length: parts.reduce(0) { $0 + $1.count })] + parts)
    }

    private struct Damaged: Error {}

    private mutating func read(_ block: Block, depth: Int) throws {
        guard depth < Self.depthLimit else { throw Damaged() }
        var cursor = Cursor(block)
        while !cursor.isAtEnd {
            var tag: Int = try cursor.length(width: 1)
            // ISO 7816-4 allows these two bytes as padding between objects.
            if tag == 0x00 || tag == 0xFF { continue }
            if tag & 0x1F == 0x1F {
                repeat { tag = try tag << 8 | cursor.length(width: 1) } while tag & 0x80 != 0 && tag <= 0xFFFF
                guard tag & 0x80 == 0 else { throw Damaged() }
            }
            let first: Int = try cursor.length(width: 1)
            guard first != 0x80, first <= 0x82 else { throw Damaged() }
            let value: Block = try first < 0x80 ? cursor.block(first) : cursor.field(lengthWidth: first - 0x80)
            values[tag] = [UInt8](revealing: value)
            if Self.templates.contains(tag) { try read(value, depth: depth + 1) }
        }
    }
}

extension Collection<UInt8> {
    /// The value of at most four big-endian bytes.
    var number: Int { reduce(0) { $0 << 8 | Int($1) } }

    package var withoutLeadingZeros: [UInt8] { Array(drop { $0 == 0 }) }
}
