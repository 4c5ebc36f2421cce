import CSockets
import Glibc
import Platform

/// A Unix socket for the processes of this user alone. Its file goes when this is released or a signal ends the
/// process, so a process can have only one.
package final class PrivateListener {
    package struct Unavailable: Error, CustomStringConvertible {
        package enum Reason: Sendable {
            case pathTooLong, notASocket, inUse
            case system(SystemError)
        }

        let path: Path
        package let reason: Reason

        package var description: String {
            let cause: String =
                switch reason {
                case .pathTooLong: "a socket's path can have at most \(SocketAddress.pathLimit) bytes"
                case .notASocket: "something that is no socket is there"
                case .inUse: "another program is listening there"
                case .system(let error): error.reason
                }
            return "cannot listen on \(path): \(cause)"
        }
    }

    /// The descriptors that connections leave to the rest of the process.
    private static let spareDescriptors: Int = 32

    /// The number of connections that may be open at once.
    package let capacity: Int
    private let listener: Listener
    private let removeFile: @Sendable () -> Void

    package var socket: File { listener.socket }

    /// Starts to listen, in place of any socket on which nobody does. `connections` is the capacity, where the limit on
    /// descriptors allows it.
    package init(at path: Path, connections: Int) throws {
        guard let address = SocketAddress.local(path) else { throw Unavailable(path: path, reason: .pathTooLong) }
        capacity = max(1, Listener.allowDescriptors(connections + Self.spareDescriptors) - Self.spareDescriptors)
        let signals: EndingSignals
        do {
            // The lock keeps two that start at once from each taking the other's socket for a stale one.
            (signals, listener) = try path.parent.withLock {
                try Self.removeStaleSocket(at: path, address)
                let previous: mode_t = umask(0o177)
                defer { umask(previous) }
                return (EndingSignals(), Listener(try address.listen(as: path.text)))
            }
        } catch let error as SystemError {
            throw Unavailable(path: path, reason: .system(error))
        }
        // An open socket holds on to its inode, so no later file at the path has the same label.
        removeFile = { [label = path.inodeLabel] in
            if path.inodeLabel == label { try? path.remove() }
        }
        try signals.answer { [removeFile] die in
            removeFile()
            die()
        }
    }

    deinit { removeFile() }

    /// Another user's connection is closed, whatever the file's permissions have become.
    package func accept() -> Listener.Accepted {
        let accepted: Listener.Accepted = listener.accept()
        guard case .connection(let file) = accepted else { return accepted }
        return cypher_peer_user(file.descriptor) == Int(geteuid()) ? accepted : .nobodyWaiting
    }

    private static func removeStaleSocket(at path: Path, _ address: SocketAddress) throws {
        guard let kind = path.entryKind else { return }
        guard kind == S_IFSOCK else { throw Unavailable(path: path, reason: .notASocket) }
        do {
            _ = try address.startConnecting()
        } catch let error as SystemError where error.code == ECONNREFUSED {
            return try path.remove()
        } catch let error as SystemError where error.code == EAGAIN {
            // The other program's queue is full.
        }
        throw Unavailable(path: path, reason: .inUse)
    }
}
