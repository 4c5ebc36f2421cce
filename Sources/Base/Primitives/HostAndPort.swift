/// `HOST:PORT`, where the host is a name, an IPv4 address, or an IPv6 address in brackets (RFC 3986, 3.2.2).
package struct HostAndPort: Equatable, Sendable, CustomStringConvertible {
    /// The host in lower-case ASCII, of at most 253 bytes and without brackets.
    package let host: String
    package let port: UInt16

    /// Takes a host that is known to be well-formed.
    package init(host: String, port: UInt16) {
        self.host = host
        self.port = port
    }

    package init?(_ text: String) {
        guard text.utf8.allSatisfy({ $0 < 0x80 }), let colon = text.lastIndex(of: ":") else { return nil }
        let digits: Substring = text[colon...].dropFirst()
        let host: String = text[..<colon].lowercased()
        guard digits.allSatisfy(\.isNumber), let port = UInt16(digits), host.count <= 253 else { return nil }
        if host.hasPrefix("["), host.hasSuffix("]") {
            let address: Substring = host.dropFirst().dropLast()
            guard address.contains(":"), address.allSatisfy({ $0.isHexDigit || ":.".contains($0) }) else { return nil }
            self.init(host: String(address), port: port)
        } else {
            let labels: [Substring] = host.split(separator: ".", omittingEmptySubsequences: false)
            guard labels.allSatisfy(Self.isLabel) else { return nil }
            self.init(host: host, port: port)
        }
    }

    /// Whether the host is an onion name, which must never reach a resolver (RFC 7686, section 2).
    package var isOnion: Bool { host.hasSuffix(".onion") }

    package var description: String { host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)" }

    private static func isLabel(_ text: Substring) -> Bool {
        !text.isEmpty && text.allSatisfy { $0.isLetter || $0.isNumber || "-_".contains($0) }
    }
}
