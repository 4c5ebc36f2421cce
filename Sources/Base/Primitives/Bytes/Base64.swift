import CBase64

/// Base64 (RFC 4648) for whole values that are not secret.
package enum Base64: Sendable {
    /// Section 4, with padding.
    case standard
    /// Section 5, without padding.
    case urlSafe

    package func encode(_ bytes: some ByteString) -> String {
        let digits = [UInt8](count: (bytes.count + 2) / 3 * 4) { output in
            bytes.withPointer { _ = base64_encode($0.start, $0.count, output.start) }
        }
        guard self == .urlSafe else { return String(decoding: digits, as: UTF8.self) }
        return String(decoding: digits.prefix { $0 != UInt8(ascii: "=") }.map(Self.inOtherAlphabet), as: UTF8.self)
    }

    /// Nil unless `text` is exactly what `encode` writes, so that each value has one spelling.
    package func decode(_ text: some StringProtocol) -> [UInt8]? {
        let digits: [UInt8] = self == .urlSafe ? text.utf8.map(Self.inOtherAlphabet) : Array(text.utf8)
        var decoder = Base64Decoder()
        let bytes = Block(capacity: digits.count + Base64Decoder.slack) {
            decoder.decode(digits, into: $0).written
        }
        return encode(bytes).utf8.elementsEqual(text.utf8) ? [UInt8](revealing: bytes) : nil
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
}
