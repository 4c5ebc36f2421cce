import CSodium

/// Contiguous bytes, public or secret: what every primitive takes.
package protocol ByteString: Sendable {
    var count: Int { get }
    /// Lends the bytes to a C function. The pointer must not outlive `body`.
    func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result
}

/// Borrowed bytes in the shape that C wants. Unlike a buffer pointer's, `start` is never nil.
package struct BytePointer {
    package let start: UnsafePointer<UInt8>
    package let count: Int
}

/// Borrowed memory to write to.
package struct MutableBytePointer {
    package let start: UnsafeMutablePointer<UInt8>
    package let count: Int

    /// The memory past the first `offset` bytes.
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

/// Where empty byte strings point.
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

    /// `count` zeros, which `fill` may overwrite.
    package init(count: Int, filling fill: (MutableBytePointer) throws -> Void) rethrows {
        self.init(repeating: 0, count: count)
        try withUnsafeMutableBufferPointer {
            try fill(MutableBytePointer(start: $0.baseAddress ?? nowhere, count: $0.count))
        }
    }

    /// A copy that is never wiped: only for bytes that are not secret.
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

    /// Whether every byte is zero, in constant time.
    package var isAllZeros: Bool {
        withPointer { sodium_is_zero($0.start, $0.count) == 1 }
    }
}
