import Primitives

/// A relay's address: `ws://` or `wss://`, then `HOST[:PORT][/PATH]` (RFC 6455, section 3).
package struct RelayURL: Equatable, Sendable, CustomStringConvertible {
    static let plainPort: UInt16 = 80
    private static let securePort: UInt16 = 443
    /// With the longest host, a path of this size still fits an invite.
    private static let pathLimit: Int = 255

    /// Whether the connection uses TLS.
    package let isSecure: Bool
    package let address: HostAndPort
    /// The path that comes before the relay's own. It may be empty, and never ends with a slash.
    let path: String

    package init?(_ text: String) {
        guard let scheme = ["ws://", "wss://"].first(where: { text.prefix($0.count).lowercased() == $0 }) else {
            return nil
        }
        isSecure = scheme == "wss://"
        let authority = String(text.dropFirst(scheme.count).prefix { $0 != "/" })
        var path: Substring = text.dropFirst(scheme.count + authority.count)
        while path.last == "/" { path.removeLast() }
        let port: UInt16 = isSecure ? Self.securePort : Self.plainPort
        guard let address = HostAndPort(authority) ?? HostAndPort("\(authority):\(port)"), address.port != 0,
            path.utf8.count <= Self.pathLimit, path.allSatisfy(Self.isPathCharacter)
        else { return nil }
        (self.address, self.path) = (address, String(path))
    }

    /// Returns whether RFC 3986, 3.3 allows the character in a path.
    private static func isPathCharacter(_ character: Character) -> Bool {
        character.isASCII && (character.isLetter || character.isNumber || "/-._~%!$&'()*+,;=:@".contains(character))
    }

    package var isOnion: Bool { address.isOnion }

    /// Whether the host is an onion name that fails the checks of version 3. Tor decides which names exist, and this
    /// only explains its refusal. Tor ignores the labels before the last two.
    package var isMistypedOnion: Bool {
        isOnion && !OnionAddress.isValid(address.host.split(separator: ".").dropLast().last ?? "")
    }

    /// The address as the `Host` field has it, without the default port.
    var authority: String {
        let isDefault: Bool = address.port == (isSecure ? Self.securePort : Self.plainPort)
        return String("\(address)".dropLast(isDefault ? ":\(address.port)".count : 0))
    }

    package var description: String { "\(isSecure ? "wss" : "ws")://\(authority)\(path)" }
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

    /// Returns nil unless `path` ends exactly as some request is written. A proxy may have left its own part in front.
    init?(path: Substring) {
        guard let name = [UInt8](hex: path.suffix(2 * Self.nameSize)), name.count == Self.nameSize else { return nil }
        self.init(name: name, mustExist: path.dropLast(2 * Self.nameSize).hasSuffix("/join/"))
        guard path.hasSuffix(self.path) else { return nil }
    }

    var path: String { "/v1/\(mustExist ? "join" : "open")/\(name.hex.lowercased())" }
}

/// The secret that a relay may require of those who open a channel. It never travels: a client sends a proof of it,
/// which is good for one channel.
package struct RelayToken {
    /// Whoever sees a proof can try out tokens, so a short one would not last.
    package static let leastSize: Int = 16

    private let secret: SecretBytes

    package init?(_ secret: SecretBytes) {
        guard secret.count >= Self.leastSize else { return nil }
        self.secret = secret
    }

    package func proof(for channel: ChannelRequest) throws -> [UInt8] {
        try secret.tag(for: "relay token", channel.name)
    }

    package func accepts(_ proof: [UInt8], for channel: ChannelRequest) -> Bool {
        (try? self.proof(for: channel).constantTimeEquals(proof)) ?? false
    }
}
