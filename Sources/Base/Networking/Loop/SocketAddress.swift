import CSockets
import Glibc
import Platform
import Primitives

/// An address for TCP, and the non-blocking sockets that are made from it.
struct SocketAddress {
    private let family: Int32
    private let bytes: [UInt8]

    /// All that the host stands for: none if it is unknown, or an onion name, which no resolver may see.
    static func resolve(_ address: HostAndPort) -> [SocketAddress] {
        var hints: addrinfo = addrinfo()
        (hints.ai_socktype, hints.ai_flags) = (Int32(SOCK_STREAM.rawValue), AI_NUMERICSERV)
        var list: UnsafeMutablePointer<addrinfo>?
        guard !address.isOnion, getaddrinfo(address.host, "\(address.port)", &hints, &list) == 0, let list else {
            return []
        }
        defer { freeaddrinfo(list) }
        return sequence(first: list.pointee) { $0.ai_next?.pointee }.map {
            let bytes = UnsafeRawBufferPointer(start: $0.ai_addr, count: Int($0.ai_addrlen))
            return SocketAddress(family: $0.ai_family, bytes: Array(bytes))
        }
    }

    /// A socket that becomes writable once it has connected, or failed to.
    func startConnecting() throws -> File {
        let socket: File = try makeSocket()
        guard call(connect, socket) == 0 || errno == EINPROGRESS else { throw SystemError("connect", code: errno) }
        return socket
    }

    /// The port can be taken again as soon as the socket is closed.
    func listen(as name: String) throws -> File {
        let socket: File = try makeSocket()
        socket.enable(SO_REUSEADDR, at: SOL_SOCKET)
        try systemCall("listen on \(name)") { call(bind, socket) }
        try systemCall("listen on \(name)") { Glibc.listen(socket.descriptor, SOMAXCONN) }
        return socket
    }

    /// Writes are gathered by the loop, so Nagle's algorithm would only delay them. Accepted sockets inherit that.
    private func makeSocket() throws -> File {
        let kind = Int32(SOCK_STREAM.rawValue) | cypher_SOCK_FLAGS
        let file = File(descriptor: try systemCall("open a socket") { socket(family, kind, 0) }, name: "a socket")
        file.enable(TCP_NODELAY, at: Int32(IPPROTO_TCP))
        return file
    }

    private func call(_ function: (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32, _ socket: File) -> Int32 {
        bytes.withPointer {
            function(
                socket.descriptor, UnsafeRawPointer($0.start).assumingMemoryBound(to: sockaddr.self), .init($0.count))
        }
    }
}

extension File {

    fileprivate func enable(_ option: Int32, at level: Int32) {
        setsockopt(descriptor, level, option, [Int32(1)], socklen_t(MemoryLayout<Int32>.size))
    }
}
