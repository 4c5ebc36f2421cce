import CBase64

extension Base64 {
    /// How many bytes make a full line.
    package static let bytesPerLine: Int = BASE64_LINE_BYTES

    package static func isDigit(_ byte: UInt8) -> Bool { base64_is_digit(byte) }

    /// Lines of 64 digits, each ended by LF. Only the last may be shorter, and padded.
    package static func lines(_ bytes: some ByteString, vectorised: Bool = true) -> Block {
        let lineCount: Int = (bytes.count + bytesPerLine - 1) / bytesPerLine
        return Block(capacity: lineCount * (BASE64_LINE_DIGITS + 1)) { output in
            bytes.withPointer { base64_encode_lines($0.start, $0.count, output.start, vectorised) }
        }
    }
}

/// Decodes a stream of standard digits that may be cut anywhere. Padding is left to the caller.
package struct Base64Decoder {
    /// How much more room than input `decode` needs.
    package static let slack: Int = BASE64_SLACK

    private var carry: base64_carry = base64_carry()
    private let vectorised: Bool

    package init(vectorised: Bool = true) { self.vectorised = vectorised }

    /// How many `=` belong after the digits so far. Nil where no encoding can end.
    package var padding: Int? { carry.count == 6 ? nil : Int(carry.count) / 2 }

    /// Reads digits, and single line ends between them, up to the first byte that is neither or until `output` is
    /// nearly full.
    package mutating func decode(
        _ text: some ByteString, into output: MutableBytePointer
    ) -> (read: Int, written: Int) {
        let count: Int = max(0, min(text.count, output.count - Self.slack))
        let progress: base64_progress = text.withPointer {
            base64_decode(&carry, $0.start, count, output.start, vectorised)
        }
        return (progress.read, progress.written)
    }
}
