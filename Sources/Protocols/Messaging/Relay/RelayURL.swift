import Primitives

/// Where a relay is: `ws://HOST[:PORT]` (RFC 6455, section 3).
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

    /// Whether it is an onion name that fails the checks of version 3. Tor judges which names exist, and this only
    /// explains its refusal. Tor ignores the labels before the last two.
    package var isMistypedOnion: Bool {
        isOnion && address.host.split(separator: ".").dropLast().last.map(OnionAddress.isValid) != true
    }

    /// As the `Host` field has it: without the default port.
    var authority: String {
        address.port == Self.defaultPort ? String("\(address)".dropLast(":80".count)) : "\(address)"
    }

    package var description: String { "ws://\(authority)" }
}
