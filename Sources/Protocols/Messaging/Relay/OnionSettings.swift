import Primitives

/// The place where tor takes commands.
package enum TorControlAddress: Equatable, Sendable, CustomStringConvertible {
    case port(HostAndPort)
    case socket(path: String)

    package static let usual: TorControlAddress = .port(HostAndPort(host: "127.0.0.1", port: 9051))

    /// Reads `HOST:PORT`, or a socket's path. That has a slash in it, or else `unix:` in front as in torrc.
    package init?(_ text: String) {
        if let address = HostAndPort(text) {
            self = .port(address)
        } else if text.hasPrefix("unix:") {
            self = .socket(path: String(text.dropFirst("unix:".count)))
        } else if text.contains("/") {
            self = .socket(path: text)
        } else {
            return nil
        }
    }

    package var description: String {
        switch self {
        case .port(let address): "\(address)"
        case .socket(let path): path
        }
    }
}

/// The secret key of an onion service, which fixes its address.
package struct OnionKey {
    private static let prefix: [UInt8] = Array("ED25519-V3:".utf8)
    private static let padding: [UInt8] = Array("==".utf8)
    private static let digitCount: Int = 86

    /// The key as ADD_ONION takes it: its type, then in base64 a little-endian scalar and a secret for nonces, of 32
    /// bytes each.
    package let text: SecretBytes

    /// Makes a new key, whose scalar is pruned as in RFC 8032, 5.1.5.
    package init() {
        let key = SecretBytes(count: 64) { bytes in
            bytes.copy(Random.secret(64))
            bytes[0] &= 0xF8
            bytes[31] = bytes[31] & 0x7F | 0x40
        }
        let lines: [Block] = [key.prefix(Base64.bytesPerLine), key.dropFirst(Base64.bytesPerLine)].map {
            Base64.lines($0).dropLast()
        }
        text = SecretBytes(joining: [Self.prefix, lines.joinedBlock])
    }

    /// Returns nil unless `text` is a key and nothing else, since it becomes part of a command.
    package init?(_ text: SecretBytes) {
        let digits: Block = text.block.dropFirst(Self.prefix.count).dropLast(Self.padding.count)
        guard text.block.starts(with: Self.prefix), text.suffix(Self.padding.count).constantTimeEquals(Self.padding),
            digits.count == Self.digitCount, digits.allSatisfy(Base64.isDigit)
        else { return nil }
        self.text = text
    }
}
