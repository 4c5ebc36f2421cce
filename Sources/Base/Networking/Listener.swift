import CSockets
import Glibc
import Platform
import Primitives

/// A server's socket, which never blocks.
package struct Listener {
    package struct Unavailable: Error, CustomStringConvertible {
        let address: HostAndPort
        let cause: String

        package var description: String { "cannot listen on \(address): \(cause)" }
    }

    package enum Accepted {
        case connection(File)
        case nobodyWaiting
        /// The process has no descriptor or memory to spare, so the client stays in the kernel's queue.
        case outOfResources
    }

    package let socket: File

    init(_ socket: File) { self.socket = socket }

    /// Starts to listen, and lets the process have that many `connections` open.
    package init(on address: HostAndPort, connections: Int) throws {
        guard let resolved = SocketAddress.resolve(address).first else {
            throw Unavailable(address: address, cause: "the name is unknown")
        }
        Self.allowDescriptors(connections + 16)
        do {
            socket = try resolved.listen(as: "\(address)")
        } catch let error as SystemError {
            throw Unavailable(address: address, cause: error.reason)
        }
    }

    package func accept() -> Accepted {
        let descriptor: Int32 = cypher_accept(socket.descriptor)
        if descriptor >= 0 { return .connection(File(descriptor: descriptor, name: "a connection")) }
        return [EMFILE, ENFILE, ENOBUFS, ENOMEM].contains(errno) ? .outOfResources : .nobodyWaiting
    }

    /// Returns the numeric address that the socket is bound to.
    package func address() throws -> HostAndPort {
        var storage = sockaddr_storage()
        var size = socklen_t(MemoryLayout<sockaddr_storage>.size)
        var host = [UInt8](repeating: 0, count: Int(NI_MAXHOST))
        var port: [UInt8] = host
        try withUnsafeMutablePointer(to: &storage) { pointer in
            let address = UnsafeMutableRawPointer(pointer).assumingMemoryBound(to: sockaddr.self)
            try systemCall("name \(socket.name)") { getsockname(socket.descriptor, address, &size) }
            getnameinfo(
                address, size, &host, .init(NI_MAXHOST), &port, .init(NI_MAXHOST), NI_NUMERICHOST | NI_NUMERICSERV)
        }
        func text(_ bytes: [UInt8]) -> String { String(decoding: bytes.prefix { $0 != 0 }, as: UTF8.self) }
        guard let number = UInt16(text(port)) else { throw SystemError("name \(socket.name)", code: EAFNOSUPPORT) }
        return HostAndPort(host: text(host), port: number)
    }

    /// Lets the process have `count` descriptors, and returns how many of them it got. The usual soft limit of 1024 can
    /// be lower than a server's own. Under a lower hard limit, connections wait.
    @discardableResult
    static func allowDescriptors(_ count: Int) -> Int {
        let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
        var limit = rlimit()
        guard getrlimit(resource, &limit) == 0 else { return count }
        limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max, rlim_t(count)))
        setrlimit(resource, &limit)
        return Int(min(limit.rlim_cur, rlim_t(count)))
    }
}

/// An address for TCP or of a Unix socket, and the non-blocking sockets that are made from it.
struct SocketAddress {
    private let family: Int32
    private let bytes: [UInt8]

    /// The size of the longest path, which leaves room for its terminator.
    static let pathLimit: Int = MemoryLayout.size(ofValue: sockaddr_un().sun_path) - 1

    /// Returns the address of a Unix socket, or nil if the path is empty or too long.
    static func local(_ path: Path) -> SocketAddress? {
        guard (1...pathLimit).contains(path.text.utf8.count) else { return nil }
        let family: [UInt8] = withUnsafeBytes(of: sa_family_t(AF_UNIX), Array.init)
        return SocketAddress(family: AF_UNIX, bytes: family + path.text.utf8 + [0])
    }

    /// Returns the host's addresses. There are none for an unknown name, or for an onion name, which no resolver may
    /// see.
    static func resolve(_ address: HostAndPort) -> [SocketAddress] {
        var hints = addrinfo()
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

    /// Returns a socket that becomes writable once it has connected, or failed to.
    func startConnecting() throws -> File {
        let socket: File = try makeSocket()
        guard call(connect, socket) == 0 || errno == EINPROGRESS else { throw SystemError("connect", code: errno) }
        return socket
    }

    /// Returns a listening socket, whose port can be taken again as soon as it is closed.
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
        if family != AF_UNIX { file.enable(TCP_NODELAY, at: Int32(IPPROTO_TCP)) }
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
