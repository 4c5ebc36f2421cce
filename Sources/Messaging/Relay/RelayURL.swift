/// Where a relay is: `ws://HOST[:PORT]` (RFC 6455, section 3). A host in `.onion` is a whole v3 address.
package struct RelayURL: Equatable, Sendable, CustomStringConvertible {
    static let defaultPort: UInt16 = 80

    package let address: HostAndPort

    package init?(_ text: String) {
        guard text.prefix(5).lowercased() == "ws://" else { return nil }
        let authority: String = String(text.dropFirst(5).dropLast(text.hasSuffix("/") ? 1 : 0))
        guard let address = HostAndPort(authority) ?? HostAndPort("\(authority):\(Self.defaultPort)"),
            address.port != 0, !address.isOnion || OnionAddress.isValid(address.host.dropLast(".onion".count))
        else { return nil }
        self.address = address
    }

    package var isOnion: Bool { address.isOnion }

    /// As the `Host` field has it: without the default port.
    var authority: String {
        address.port == Self.defaultPort ? String("\(address)".dropLast(":80".count)) : "\(address)"
    }

    package var description: String { "ws://\(authority)" }
}
