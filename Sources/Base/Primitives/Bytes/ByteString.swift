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
    package var isAllZeros: Bool {
        withPointer { sodium_is_zero($0.start, $0.count) == 1 }
    }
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
