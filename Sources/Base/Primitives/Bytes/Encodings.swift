import CBase64
import CSodium

/// Base64 (RFC 4648) for whole values that are not secret.
package enum Base64: Sendable {
    /// The alphabet of section 4, with padding.
    case standard
    /// The alphabet of section 5, without padding.
    case urlSafe

    package func encode(_ bytes: some ByteString) -> String {
        let digits = [UInt8](count: (bytes.count + 2) / 3 * 4) { output in
            bytes.withPointer { _ = base64_encode($0.start, $0.count, output.start) }
        }
        guard self == .urlSafe else { return String(decoding: digits, as: UTF8.self) }
        return String(decoding: digits.prefix { $0 != UInt8(ascii: "=") }.map(Self.inOtherAlphabet), as: UTF8.self)
    }

    /// Returns nil unless `text` is exactly what `encode` writes, so that each value has one spelling.
    package func decode(_ text: some StringProtocol) -> [UInt8]? {
        let digits: [UInt8] = self == .urlSafe ? text.utf8.map(Self.inOtherAlphabet) : Array(text.utf8)
        var decoder = Base64Decoder()
        let bytes = Block(capacity: digits.count + Base64Decoder.slack) {
            decoder.decode(digits, into: $0).written
        }
        return encode(bytes).utf8.elementsEqual(text.utf8) ? [UInt8](revealing: bytes) : nil
    }

    /// Returns URL-safe digits in the standard alphabet.
    package static func standardDigits(_ text: Block) -> Block {
        Block(capacity: text.count) { output in
            for (index, digit) in text.enumerated() { output[index] = inOtherAlphabet(digit) }
            return text.count
        }
    }

    private static func inOtherAlphabet(_ digit: UInt8) -> UInt8 {
        switch Unicode.Scalar(digit) {
        case "+": UInt8(ascii: "-")
        case "-": UInt8(ascii: "+")
        case "/": UInt8(ascii: "_")
        case "_": UInt8(ascii: "/")
        default: digit
        }
    }

    /// The number of bytes that a full line encodes.
    package static let bytesPerLine: Int = BASE64_LINE_BYTES

    package static func isDigit(_ byte: UInt8) -> Bool { base64_is_digit(byte) }

    /// Encodes `bytes` as lines of 64 digits, each ended by LF. Only the last line may be shorter, and padded.
    package static func lines(_ bytes: some ByteString, vectorised: Bool = true) -> Block {
        let lineCount: Int = (bytes.count + bytesPerLine - 1) / bytesPerLine
        return Block(capacity: lineCount * (BASE64_LINE_DIGITS + 1)) { output in
            bytes.withPointer { base64_encode_lines($0.start, $0.count, output.start, vectorised) }
        }
    }
}

/// Decodes a stream of standard digits that may be cut anywhere. Padding is left to the caller.
package struct Base64Decoder {
    /// The number of bytes by which the output of `decode` must be longer than its input.
    package static let slack: Int = BASE64_SLACK

    private var carry: base64_carry = base64_carry()
    private let vectorised: Bool

    package init(vectorised: Bool = true) { self.vectorised = vectorised }

    /// The number of `=` that belong after the digits so far, or nil if no encoding can end here.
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

extension [UInt8] {
    /// Reads hexadecimal digits in either case. Fails on anything else, and on an odd number of digits.
    package init?(hex: some StringProtocol) {
        let digits = [UInt8](hex.utf8)
        var isValid = false
        self.init(count: digits.count / 2) { isValid = $0.decodeHex(digits) }
        guard isValid else { return nil }
    }

    /// The bytes in upper-case hexadecimal.
    package var hex: String {
        String(decoding: [UInt8](count: 2 * count + 1) { $0.encodeHex(self) }.dropLast(), as: UTF8.self)
    }
}

extension SecretBytes {
    /// Reads hexadecimal digits as `[UInt8](hex:)` does, in a time that does not depend on their values.
    package init?(hexDigits digits: some ByteString) {
        var isValid = false
        self.init(count: digits.count / 2) { isValid = $0.decodeHex(digits) }
        guard isValid else { return nil }
    }

    /// The bytes in upper-case hexadecimal, written in constant time.
    package var hexDigits: SecretBytes { SecretBytes(count: 2 * count + 1) { $0.encodeHex(self) }.dropLast() }
}

extension MutableBytePointer {
    fileprivate func decodeHex(_ digits: some ByteString) -> Bool {
        digits.withPointer { digits in
            let text: UnsafePointer<CChar> = UnsafeRawPointer(digits.start).assumingMemoryBound(to: CChar.self)
            return sodium_hex2bin(start, count, text, digits.count, nil, nil, nil) == 0
        }
    }

    /// Writes the digits and a final zero byte.
    fileprivate func encodeHex(_ bytes: some ByteString) {
        let text: UnsafeMutablePointer<CChar> = UnsafeMutableRawPointer(start).assumingMemoryBound(to: CChar.self)
        bytes.withPointer { _ = sodium_bin2hex(text, count, $0.start, $0.count) }
        // libsodium writes lower case. Only letters have bit 6, so this clears their bit 5 without a branch.
        for index in 0..<count { start[index] &= ~(start[index] >> 1 & 0x20) }
    }
}
