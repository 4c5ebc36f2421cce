import OpenPGP
import Primitives

// A session key as `9:FCA4…`: its cipher's number, and the key in hexadecimal.

extension SessionKey {
    /// Takes digits in either case, and white space at the end.
    init?(text: SecretBytes) {
        guard let colon = text.block.position(of: UInt8(ascii: ":")), colon <= 3,
            let id = UInt8(String(decoding: text.block.prefix(colon), as: UTF8.self))
        else { return nil }
        guard let key = SecretBytes(hexDigits: text.dropFirst(colon + 1).withoutTrailingWhitespace), !key.isEmpty else {
            return nil
        }
        self.init(cipher: SymmetricAlgorithm(id), key: key)
    }

    /// With a line end. The key must name its cipher.
    var text: SecretBytes {
        SecretBytes(joining: [Array("\(cipher?.id ?? 0):".utf8), key.hexDigits, Array("\n".utf8)])
    }
}
