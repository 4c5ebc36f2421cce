import Glibc
import Messaging
import Platform

extension File {
    /// A server's socket, in a process that may have that many `connections` open.
    static func listening(on address: HostAndPort, for connections: Int) throws -> File {
        guard let resolved = SocketAddress.resolve(address).first else {
            throw RelayError.cannotListen(address, "the name is unknown")
        }
        allowDescriptors(connections + 16)
        do {
            return try resolved.listen(as: "\(address)")
        } catch let error as SystemError {
            throw RelayError.cannotListen(address, error.reason)
        }
    }
}

/// The usual soft limit of 1024 can be lower than a server's own. Under a lower hard limit, connections wait.
private func allowDescriptors(_ count: Int) {
    let resource: __rlimit_resource_t = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit: rlimit = rlimit()
    guard getrlimit(resource, &limit) == 0 else { return }
    limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max, rlim_t(count)))
    setrlimit(resource, &limit)
}
