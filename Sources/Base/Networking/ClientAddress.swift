import Glibc

/// What a server counts as one client: an IPv4 address, or the /64 of an IPv6 address, since one host can have all of it.
package struct ClientAddress: Hashable, Sendable {
    private static let mappedPrefix: [UInt8] = [UInt8](repeating: 0, count: 10) + [0xFF, 0xFF]
    private static let loopback6: [UInt8] = [UInt8](repeating: 0, count: 15) + [1]

    private let prefix: [UInt8]
    /// Whether the peer is on this machine, as a reverse proxy or tor is.
    package let isLoopback: Bool

    /// Takes the 4 or 16 bytes of an address.
    private init(_ address: [UInt8]) {
        let bytes: [UInt8] = address.starts(with: Self.mappedPrefix) ? address.suffix(4) : address
        prefix = Array(bytes.prefix(8))
        isLoopback = bytes.count == 4 ? bytes.first == 127 : bytes == Self.loopback6
    }

    /// Returns nil unless the socket has a peer over IP.
    package init?(peerOf descriptor: Int32) {
        var bytes = [UInt8](repeating: 0, count: MemoryLayout<sockaddr_storage>.size)
        var size = socklen_t(bytes.count)
        let family: Int32? = bytes.withUnsafeMutableBytes {
            let address: UnsafeMutablePointer<sockaddr>? = $0.bindMemory(to: sockaddr.self).baseAddress
            return getpeername(descriptor, address, &size) == 0 ? address.map { Int32($0.pointee.sa_family) } : nil
        }
        switch family {
        case AF_INET?: self.init(Array(bytes[4..<8]))
        case AF_INET6?: self.init(Array(bytes[8..<24]))
        default: return nil
        }
    }

    /// Reads the last address of an `X-Forwarded-For` header, which is the only one that the nearest proxy vouches for.
    package init?(forwardedFor header: String) {
        guard let last = header.split(whereSeparator: { $0 == "," || $0 == " " }).last.map(String.init) else {
            return nil
        }
        let (family, size): (Int32, Int) = last.contains(":") ? (AF_INET6, 16) : (AF_INET, 4)
        var bytes = [UInt8](repeating: 0, count: size)
        guard inet_pton(family, last, &bytes) == 1 else { return nil }
        self.init(bytes)
    }
}
