import CSodium

/// A key, a passphrase or anything derived from one.
///
/// The memory is locked where the limit allows, left out of core dumps, and wiped when the last reference goes.
/// Equality takes constant time. The type is not a collection and prints as a placeholder, so that a secret cannot end
/// up in an array, a string or a log by accident.
package struct SecretBytes: ByteString, Equatable, CustomStringConvertible, CustomReflectable {
    /// The same memory as a block, for parsers and streams. It stays guarded.
    package let block: Block

    package var count: Int { block.count }
    package var isEmpty: Bool { count == 0 }

    /// Makes `count` zeros, which `fill` may overwrite.
    package init(count: Int, filling fill: (MutableBytePointer) throws -> Void) rethrows {
        let allocation = Allocation(secretCapacity: count)
        try fill(allocation.memory)
        block = Block(allocation, count: count)
    }

    /// Copies `bytes` into guarded memory.
    package init(_ bytes: some ByteString) { self.init(joining: [bytes]) }

    package init(joining parts: [any ByteString]) {
        self.init(count: parts.reduce(0) { $0 + $1.count }) { $0.copy(joining: parts) }
    }

    private init(sharing block: Block) { self.block = block }

    package func withPointer<Result>(_ body: (BytePointer) throws -> Result) rethrows -> Result {
        try block.withPointer(body)
    }

    package func prefix(_ limit: Int) -> SecretBytes { SecretBytes(sharing: block.prefix(limit)) }
    package func suffix(_ limit: Int) -> SecretBytes { SecretBytes(sharing: block.suffix(limit)) }
    package func dropFirst(_ skipped: Int = 1) -> SecretBytes { SecretBytes(sharing: block.dropFirst(skipped)) }
    package func dropLast(_ skipped: Int = 1) -> SecretBytes { SecretBytes(sharing: block.dropLast(skipped)) }

    package func reversed() -> SecretBytes {
        SecretBytes(count: count) { output in
            for (index, byte) in block.reversed().enumerated() { output[index] = byte }
        }
    }

    /// Puts zeros before a big-endian number until it has `width` bytes.
    package func leftPadded(to width: Int) -> SecretBytes {
        SecretBytes(count: max(width, count)) { $0.dropFirst(max(0, width - count)).copy(self) }
    }

    package static func == (left: SecretBytes, right: SecretBytes) -> Bool { left.constantTimeEquals(right) }

    package var description: String { "<secret>" }
    package var customMirror: Mirror { Mirror(self, children: []) }
}

/// The kernel's random number generator.
package enum Random {
    /// Returns random bytes that will be public, such as a salt or a nonce.
    package static func bytes(_ count: Int) -> [UInt8] { [UInt8](count: count, filling: fill) }

    /// Returns random bytes for a key.
    package static func secret(_ count: Int) -> SecretBytes {
        SecretBytes(count: count, filling: fill)
    }

    private static func fill(_ buffer: MutableBytePointer) {
        Libraries.startSodium()
        randombytes_buf(buffer.start, buffer.count)
    }
}
