import Primitives

/// Passes a stream on, and throws `notText` where it is not UTF-8 (RFC 3629), as signed text must be (RFC 9580, 5.2.4).
package final class UTF8Check: Sink {
    private let next: any Sink
    /// How many continuation bytes are due, and the range that the next one must lie in.
    private var due: Int = 0
    private var allowed: ClosedRange<UInt8> = 0x80...0xBF

    package init(_ next: any Sink) { self.next = next }

    package func write(_ block: Block) throws {
        for byte in block where byte >= 0x80 || due > 0 { try take(byte) }
        try next.write(block)
    }

    package func finish() throws {
        guard due == 0 else { throw OpenPGPError.notText }
        try next.finish()
    }

    private func take(_ byte: UInt8) throws {
        switch byte {
        case allowed where due > 0: (due, allowed) = (due - 1, 0x80...0xBF)
        case _ where due > 0: throw OpenPGPError.notText
        case 0xC2...0xDF: due = 1
        case 0xE0...0xEF: (due, allowed) = (2, (byte == 0xE0 ? 0xA0 : 0x80)...(byte == 0xED ? 0x9F : 0xBF))
        case 0xF0...0xF4: (due, allowed) = (3, (byte == 0xF0 ? 0x90 : 0x80)...(byte == 0xF4 ? 0x8F : 0xBF))
        default: throw OpenPGPError.notText
        }
    }
}
