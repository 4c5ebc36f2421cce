import Primitives

/// Bytes from hexadecimal, which may hold spaces and line breaks.
package func hex(_ text: String) -> [UInt8] {
    guard let bytes = [UInt8](hex: text.filter { !$0.isWhitespace }) else { fatalError("not hexadecimal: \(text)") }
    return bytes
}

extension String {
    package var bytes: [UInt8] { Array(utf8) }
    package var secret: SecretBytes { SecretBytes(bytes) }
}

extension ByteString {
    package var array: [UInt8] { [UInt8](revealing: self) }
    package var text: String { String(decoding: array, as: UTF8.self) }
}

extension [UInt8] {
    /// The bytes with one bit changed at `index`.
    package func flipped(at index: Int, mask: UInt8 = 1) -> [UInt8] {
        var copy = self
        copy[index] ^= mask
        return copy
    }
}

/// A source that hands its bytes over in pieces of seeded, uneven sizes, as a pipe might.
package final class ChoppedSource: Source {
    private var remaining: Block
    private var random: SeededRandom
    private let largest: Int

    package init(_ bytes: [UInt8], seed: UInt64 = 1, largest: Int = 100) {
        remaining = Block(bytes)
        random = SeededRandom(seed: seed)
        self.largest = largest
    }

    package func next() -> Block? {
        let count = random.number(in: 1...largest)
        defer { remaining = remaining.dropFirst(count) }
        return remaining.isEmpty ? nil : remaining.prefix(count)
    }
}
