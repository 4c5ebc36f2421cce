import OpenPGP
import Primitives

// A session key as `9:FCA4…`: its cipher's number, and the key in hexadecimal.

extension SessionKey {
    /// Takes digits in either case, and white space at the end.
    package init?(text: SecretBytes) {
        guard let colon = text.block.position(of: UInt8(ascii: ":")), colon <= 3,
            let id = UInt8(String(decoding: text.block.prefix(colon), as: UTF8.self))
        else { return nil }
        let digits: Block = text.dropFirst(colon + 1).withoutTrailingWhitespace.block
        guard !digits.isEmpty, digits.count.isMultiple(of: 2), digits.allSatisfy(\.isHexDigit) else { return nil }
        let key = SecretBytes(count: digits.count / 2) { bytes in
            for index in 0..<bytes.count { bytes[index] = digits[2 * index].nibble << 4 | digits[2 * index + 1].nibble }
        }
        self.init(cipher: SymmetricAlgorithm(id), key: key)
    }

    /// With a line end. The key must name its cipher.
    package var text: SecretBytes {
        let digits = SecretBytes(count: 2 * key.count) { digits in
            for (index, byte) in key.block.enumerated() {
                digits[2 * index] = (byte >> 4).hexDigit
                digits[2 * index + 1] = (byte & 15).hexDigit
            }
        }
        return SecretBytes(joining: [Array("\(cipher?.id ?? 0):".utf8), digits, Array("\n".utf8)])
    }
}

extension UInt8 {
    fileprivate var isHexDigit: Bool { (self &- 0x30 < 10 ? 1 : 0) | ((self | 0x20) &- 0x61 < 6 ? 1 : 0) == 1 }
    /// This and `hexDigit` use no table and no branch, whose timing would tell of the key.
    fileprivate var nibble: UInt8 { (self & 15) + 9 * (self >> 6) }
    fileprivate var hexDigit: UInt8 { 0x30 + self + 7 * ((self + 6) >> 4) }
}
