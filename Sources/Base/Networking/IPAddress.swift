import Glibc

/// A whole IPv4 or IPv6 address. An IPv4 address that is mapped into IPv6 equals the plain one.
package struct IPAddress: Hashable, Sendable {
    private static let mappedPrefix: [UInt8] = [UInt8](repeating: 0, count: 10) + [0xFF, 0xFF]
    private static let loopback6: [UInt8] = [UInt8](repeating: 0, count: 15) + [1]

    let bytes: [UInt8]

    /// Whether it is on this machine, as a reverse proxy or tor is.
    var isLoopback: Bool { bytes.count == 4 ? bytes.first == 127 : bytes == Self.loopback6 }

    /// Takes the 4 or 16 bytes of an address.
    private init(_ address: [UInt8]) { bytes = address.starts(with: Self.mappedPrefix) ? address.suffix(4) : address }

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

    package init?(_ text: String) {
        let (family, size): (Int32, Int) = text.contains(":") ? (AF_INET6, 16) : (AF_INET, 4)
        var bytes = [UInt8](repeating: 0, count: size)
        guard inet_pton(family, text, &bytes) == 1 else { return nil }
        self.init(bytes)
    }
}
