import Primitives

/// A relay's address, `ws://HOST[:PORT]` (RFC 6455, section 3).
package struct RelayURL: Equatable, Sendable, CustomStringConvertible {
    static let defaultPort: UInt16 = 80

    package let address: HostAndPort

    package init?(_ text: String) {
        guard text.prefix(5).lowercased() == "ws://" else { return nil }
        let authority = String(text.dropFirst(5).dropLast(text.hasSuffix("/") ? 1 : 0))
        guard let address = HostAndPort(authority) ?? HostAndPort("\(authority):\(Self.defaultPort)"), address.port != 0
        else { return nil }
        self.address = address
    }

    package var isOnion: Bool { address.isOnion }

    /// Whether the host is an onion name that fails the checks of version 3. Tor decides which names exist, and this
    /// only explains its refusal. Tor ignores the labels before the last two.
    package var isMistypedOnion: Bool {
        isOnion && !OnionAddress.isValid(address.host.split(separator: ".").dropLast().last ?? "")
    }

    /// The address as the `Host` field has it, without the default port.
    var authority: String {
        address.port == Self.defaultPort ? String("\(address)".dropLast(":80".count)) : "\(address)"
    }

    package var description: String { "ws://\(authority)" }
}

/// The name of a v3 onion service (Tor's rendezvous specification, "Encoding onion addresses").
enum OnionAddress {
    static let length: Int = 56

    private static let alphabet: [UInt8] = Array("abcdefghijklmnopqrstuvwxyz234567".utf8)

    /// Returns whether `label`, which comes before `.onion`, is base32 of a key, its checksum and the version 3.
    static func isValid(_ label: Substring) -> Bool {
        let digits: [Int] = label.utf8.compactMap { alphabet.firstIndex(of: $0) }
        guard label.utf8.count == length, digits.count == length else { return false }
        let bytes: [UInt8] = stride(from: 0, to: length, by: 8).flatMap { start in
            digits[start..<start + 8].reduce(0) { $0 << 5 | $1 }.bigEndianBytes(5)
        }
        let version: [UInt8] = [3]
        let digest: [UInt8]? = try? Hash(.sha3x256)
            .update(Array(".onion checksum".utf8)).update(bytes.prefix(32)).update(version).digest()
        return digest.map { $0.prefix(2) + version } == bytes.suffix(3)
    }
}

/// The channel that a connection asks for, in the path of its WebSocket URL.
package struct ChannelRequest: Equatable, Sendable {
    package static let nameSize: Int = 16

    /// The channel's name, which means nothing to the relay.
    package let name: [UInt8]
    /// A guest sets this, to be refused rather than left waiting in a channel that has ended.
    package let mustExist: Bool

    package init(name: [UInt8], mustExist: Bool) {
        precondition(name.count == Self.nameSize)
        self.name = name
        self.mustExist = mustExist
    }

    /// Returns nil unless `path` is exactly how some request is written.
    init?(path: Substring) {
        guard let name = [UInt8](hex: path.suffix(2 * Self.nameSize)), name.count == Self.nameSize else { return nil }
        self.init(name: name, mustExist: path.hasPrefix("/v1/join/"))
        guard self.path == path else { return nil }
    }

    var path: String { "/v1/\(mustExist ? "join" : "open")/\(name.hex.lowercased())" }
}
