import CSodium

/// Contiguous bytes, public or secret. Every primitive takes its input in this form.
package protocol ByteString: Sendable {
    var count: Int { get }
    /// Lends the bytes to a C function. The pointer must not outlive `body`.
    func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result
}

/// Borrowed bytes for a C function. Unlike a buffer pointer's base address, `start` is never nil.
package struct BytePointer {
    package let start: UnsafePointer<UInt8>
    package let count: Int
}

/// Borrowed memory to write to.
package struct MutableBytePointer {
    package let start: UnsafeMutablePointer<UInt8>
    package let count: Int

    package func dropFirst(_ offset: Int) -> MutableBytePointer {
        precondition((0...count).contains(offset))
        return MutableBytePointer(start: start + offset, count: count - offset)
    }

    package func prefix(_ length: Int) -> MutableBytePointer {
        precondition((0...count).contains(length))
        return MutableBytePointer(start: start, count: length)
    }

    /// Copies `bytes` to the start of this memory.
    package func copy(_ bytes: some ByteString) {
        precondition(bytes.count <= count)
        bytes.withPointer { start.update(from: $0.start, count: $0.count) }
    }

    package subscript(index: Int) -> UInt8 {
        get { dropFirst(index + 1).start[-1] }
        nonmutating set { dropFirst(index + 1).start[-1] = newValue }
    }
}

/// The address that empty byte strings lend.
nonisolated(unsafe) private let nowhere: UnsafeMutablePointer<UInt8> = .allocate(capacity: 1)

extension ArraySlice<UInt8>: ByteString {
    package func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result {
        try withUnsafeBufferPointer { try body(BytePointer(start: $0.baseAddress ?? .init(nowhere), count: $0.count)) }
    }
}

extension [UInt8]: ByteString {
    package func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result {
        try self[...].withPointer(body)
    }

    /// Makes `count` zeros, which `fill` may overwrite.
    package init(count: Int, filling fill: (MutableBytePointer) throws -> Void) rethrows {
        self.init(repeating: 0, count: count)
        try withUnsafeMutableBufferPointer {
            try fill(MutableBytePointer(start: $0.baseAddress ?? nowhere, count: $0.count))
        }
    }

    /// Makes a copy that is never wiped, so the bytes must not be secret.
    package init(revealing bytes: some ByteString) {
        self = bytes.withPointer { Array(UnsafeBufferPointer(start: $0.start, count: $0.count)) }
    }
}

extension ByteString {
    /// Compares in a time that depends on the lengths alone.
    package func constantTimeEquals(_ other: some ByteString) -> Bool {
        guard count == other.count else { return false }
        return withPointer { ours in other.withPointer { sodium_memcmp(ours.start, $0.start, ours.count) == 0 } }
    }

    /// Whether every byte is zero. The test takes constant time.
    package var isAllZeros: Bool { withPointer { sodium_is_zero($0.start, $0.count) == 1 } }
}

/// A size that prints as people read it: "512 MiB", "1.5 GiB".
package struct ByteCount: CustomStringConvertible {
    private let bytes: Int

    package init(_ bytes: Int) { self.bytes = bytes }

    package var description: String {
        guard bytes >= 1024 else { return bytes == 1 ? "1 byte" : "\(bytes) bytes" }
        let units: [String] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]
        let power: Int = (Int.bitWidth - 1 - bytes.leadingZeroBitCount) / 10
        let tenths = Int((Double(bytes) / Double(1 << (10 * power)) * 10).rounded())
        let fraction: String = tenths.isMultiple(of: 10) ? "" : ".\(tenths % 10)"
        return "\(tenths / 10)\(fraction) \(units[power - 1])"
    }
}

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

    package mutating func byte() throws(Truncated) -> UInt8 { try block(1)[0] }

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
