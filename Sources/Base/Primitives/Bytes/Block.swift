import Glibc

/// Immutable bytes that stages hand to one another, also across threads. Slices share memory, which is wiped or
/// reused when the last of them goes. Indices start at zero in every slice.
package struct Block: ByteString, ExpressibleByArrayLiteral {
    /// The size that streams aim for. It needs few system calls, and still fits in a core's cache.
    package static let preferredSize: Int = 256 << 10

    private let allocation: Allocation
    private let offset: Int
    package let count: Int

    init(_ allocation: Allocation, offset: Int = 0, count: Int) {
        self.allocation = allocation
        self.offset = offset
        self.count = count
    }

    /// Makes a block of up to `capacity` bytes. `fill` writes them and returns their number.
    package init(capacity: Int, filling fill: (MutableBytePointer) throws -> Int) rethrows {
        let allocation = Allocation(capacity: capacity)
        let count: Int = try fill(allocation.memory)
        precondition((0...capacity).contains(count))
        allocation.used = count
        self.init(allocation, count: count)
    }

    package init(_ bytes: some ByteString) { self.init(joining: [bytes]) }

    package init(arrayLiteral bytes: UInt8...) { self.init(bytes) }

    package init(joining parts: [any ByteString]) {
        self.init(capacity: parts.reduce(0) { $0 + $1.count }) { $0.copy(joining: parts) }
    }

    /// Wipes the buffers that streams have finished with. Call it when the work is done.
    package static func wipeSpareBuffers() { SpareBuffers.wipe() }

    package func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result {
        defer { extendLifetime(allocation) }
        return try body(BytePointer(start: allocation.memory.start + offset, count: count))
    }

    package func prefix(_ limit: Int) -> Block {
        Block(allocation, offset: offset, count: clamped(limit))
    }

    package func suffix(_ limit: Int) -> Block { dropFirst(count - clamped(limit)) }

    package func dropFirst(_ skipped: Int = 1) -> Block {
        Block(allocation, offset: offset + clamped(skipped), count: count - clamped(skipped))
    }

    package func dropLast(_ skipped: Int = 1) -> Block { prefix(count - clamped(skipped)) }

    /// Returns the first position of `byte` at or after `start`, at the speed of `memchr`.
    package func position(of byte: UInt8, from start: Int = 0) -> Int? {
        dropFirst(start).withPointer { bytes in
            memchr(bytes.start, Int32(byte), bytes.count).map { start + (UnsafeRawPointer($0) - .init(bytes.start)) }
        }
    }

    private func clamped(_ length: Int) -> Int { Swift.max(0, Swift.min(length, count)) }
}

extension Block: RandomAccessCollection {
    package var startIndex: Int { 0 }
    package var endIndex: Int { count }

    package subscript(index: Int) -> UInt8 {
        precondition(index >= 0 && index < count)
        defer { extendLifetime(allocation) }
        return allocation.memory.start[offset + index]
    }

    package func withContiguousStorageIfAvailable<Result>(
        _ body: (UnsafeBufferPointer<UInt8>) throws -> Result
    ) rethrows -> Result? {
        try withPointer { try body(UnsafeBufferPointer(start: $0.start, count: $0.count)) }
    }
}

extension MutableBytePointer {
    /// Copies `parts` one after another and returns their total length.
    @discardableResult
    func copy(joining parts: [any ByteString]) -> Int {
        parts.reduce(0) { offset, part in
            dropFirst(offset).copy(part)
            return offset + part.count
        }
    }
}
