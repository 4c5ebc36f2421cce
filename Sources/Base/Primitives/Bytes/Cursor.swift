/// Reads fields from untrusted bytes. A read past the end throws, and never traps.
package struct Cursor {
    /// A field runs past the end of the data.
    package struct Truncated: Error {}

    /// The bytes that have not been read yet.
    package private(set) var remaining: Block

    package init(_ block: Block) { remaining = block }
    package init(_ bytes: [UInt8]) { remaining = Block(bytes) }
    package init(_ secret: SecretBytes) { remaining = secret.block }

    package var isAtEnd: Bool { remaining.isEmpty }

    /// Reads the next `count` bytes without copying them.
    package mutating func block(_ count: Int) throws(Truncated) -> Block {
        guard count >= 0, count <= remaining.count else { throw Truncated() }
        defer { remaining = remaining.dropFirst(count) }
        return remaining.prefix(count)
    }

    package mutating func bytes(_ count: Int) throws(Truncated) -> [UInt8] {
        [UInt8](revealing: try block(count))
    }

    package mutating func secret(_ count: Int) throws(Truncated) -> SecretBytes {
        SecretBytes(try block(count))
    }

    package mutating func byte() throws(Truncated) -> UInt8 {
        try block(1)[0]
    }

    /// Reads a big-endian number of the type's width.
    package mutating func integer<Number: FixedWidthInteger & UnsignedInteger>(
        _: Number.Type = Number.self
    ) throws(Truncated) -> Number {
        Number(truncatingIfNeeded: try unsigned(width: Number.bitWidth / 8))
    }

    /// Reads a big-endian length or count of one to four bytes.
    package mutating func length(width: Int) throws(Truncated) -> Int {
        precondition((1...4).contains(width))
        return Int(try unsigned(width: width))
    }

    /// Reads a length of `width` bytes, and then a field of that length.
    package mutating func field(lengthWidth width: Int) throws(Truncated) -> Block {
        try block(length(width: width))
    }

    /// Reads all that is left.
    package mutating func rest() -> Block {
        defer { remaining = remaining.suffix(0) }
        return remaining
    }

    private mutating func unsigned(width: Int) throws(Truncated) -> UInt64 {
        try block(width).reduce(0) { $0 << 8 | UInt64($1) }
    }
}

extension BinaryInteger {
    /// Returns the number as `width` big-endian bytes. The caller must make sure that it fits.
    package func bigEndianBytes(_ width: Int) -> [UInt8] {
        precondition(self >= 0 && self >> (8 * width) == 0)
        return (0..<width).reversed().map { UInt8(truncatingIfNeeded: self >> (8 * $0)) }
    }
}

extension [UInt8] {
    /// Returns the length followed by the bytes, as `Cursor.field(lengthWidth:)` reads them.
    package func prefixed(lengthWidth width: Int) -> [UInt8] { count.bigEndianBytes(width) + self }
}
