/// A key, a passphrase or anything derived from one.
///
/// The memory is locked where the limit allows, left out of core dumps, and wiped when the last reference goes.
/// Equality takes constant time. It is no collection and prints as a placeholder, so that it cannot slip into an
/// array, a string or a log.
package struct SecretBytes: ByteString {
    /// The same memory as a block, for parsers and streams. It stays guarded.
    package let block: Block

    package var count: Int { block.count }
    package var isEmpty: Bool { count == 0 }

    /// `count` zeros, which `fill` may overwrite.
    package init(count: Int, filling fill: (MutableBytePointer) throws -> Void) rethrows {
        let allocation = Allocation(secretCapacity: count)
        try fill(allocation.memory)
        block = Block(allocation, count: count)
    }

    /// A guarded copy of `bytes`.
    package init(_ bytes: some ByteString) {
        self.init(joining: [bytes])
    }

    package init(joining parts: [any ByteString]) {
        self.init(count: parts.reduce(0) { $0 + $1.count }) { $0.copy(joining: parts) }
    }

    private init(sharing block: Block) {
        self.block = block
    }

    package func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result {
        try block.withPointer(body)
    }

    package func prefix(_ limit: Int) -> SecretBytes { SecretBytes(sharing: block.prefix(limit)) }
    package func suffix(_ limit: Int) -> SecretBytes { SecretBytes(sharing: block.suffix(limit)) }
    package func dropFirst(_ skipped: Int = 1) -> SecretBytes { SecretBytes(sharing: block.dropFirst(skipped)) }
    package func dropLast(_ skipped: Int = 1) -> SecretBytes { SecretBytes(sharing: block.dropLast(skipped)) }

    /// The bytes in the opposite order.
    package func reversed() -> SecretBytes {
        SecretBytes(count: count) { output in
            for (index, byte) in block.reversed().enumerated() { output[index] = byte }
        }
    }

    /// A big-endian number with zeros put before it to fill `width` bytes.
    package func leftPadded(to width: Int) -> SecretBytes {
        SecretBytes(count: max(width, count)) { $0.dropFirst(max(0, width - count)).copy(self) }
    }
}

extension SecretBytes: Equatable {
    package static func == (left: SecretBytes, right: SecretBytes) -> Bool { left.constantTimeEquals(right) }
}

extension SecretBytes: CustomStringConvertible, CustomReflectable {
    package var description: String { "<secret>" }
    package var customMirror: Mirror { Mirror(self, children: []) }
}
