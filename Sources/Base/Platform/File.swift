import CLinux
import Glibc
import Primitives

/// An open file, pipe or terminal. It is closed when the last reference goes.
package final class File: Sendable {
    package static let standardInput: File = File(descriptor: STDIN_FILENO, name: "standard input")
    package static let standardOutput: File = File(descriptor: STDOUT_FILENO, name: "standard output")
    package static let standardError: File = File(descriptor: STDERR_FILENO, name: "standard error")

    package let descriptor: Int32
    /// What errors call it.
    package let name: String

    /// Takes `descriptor` over.
    package init(descriptor: Int32, name: String) {
        self.descriptor = descriptor
        self.name = name
    }

    /// Opens `path`, by default for reading. Child processes do not inherit it.
    package convenience init(path: String, flags: Int32 = O_RDONLY, permissions: mode_t = 0o600) throws(SystemError) {
        let descriptor: Int32 = try systemCall("open \(path)") { open(path, flags | O_CLOEXEC | O_NOCTTY, permissions) }
        self.init(descriptor: descriptor, name: path)
    }

    /// Shares a descriptor that the process was started with, since opening it anew would lose its position. Our own
    /// files all close on exec, which is how a slip such as `/dev/fd/3` is kept from reaching the store.
    package convenience init(inherited descriptor: Int32, name: String) throws(SystemError) {
        guard fcntl(descriptor, F_GETFD) == 0 else { throw SystemError("open \(name)", code: EBADF) }
        self.init(descriptor: try systemCall("open \(name)") { fcntl(descriptor, F_DUPFD_CLOEXEC, 0) }, name: name)
    }

    deinit { close(descriptor) }

    package var isTerminal: Bool { isatty(descriptor) == 1 }

    /// One read into `buffer`: how many bytes came, zero at the end.
    package func read(into buffer: MutableBytePointer) throws(SystemError) -> Int {
        try transfer("read", when: POLLIN) { Glibc.read(descriptor, buffer.start, buffer.count) }
    }

    /// Reads until `buffer` is full or the file ends, and returns how many bytes came.
    package func fill(_ buffer: MutableBytePointer) throws(SystemError) -> Int {
        var filled: Int = 0
        while filled < buffer.count {
            let count: Int = try read(into: buffer.dropFirst(filled))
            if count == 0 { break }
            filled += count
        }
        return filled
    }

    /// The rest of the file, straight into guarded memory. Nil if there are more than `limit` bytes.
    package func readSecret(limit: Int) throws -> SecretBytes? {
        var count: Int = 0
        let buffer = try SecretBytes(count: limit + 1) { count = try fill($0) }
        return count <= limit ? SecretBytes(buffer.prefix(count)) : nil
    }

    /// Writes all of `bytes`.
    package func write(_ bytes: some ByteString) throws {
        try bytes.withPointer { bytes in
            var written: Int = 0
            while written < bytes.count {
                written += try transfer("write", when: POLLOUT) {
                    Glibc.write(descriptor, bytes.start + written, bytes.count - written)
                }
            }
        }
    }

    /// Throws if a write is bound to fail, as far as that shows without writing anything.
    package func checkWritable() throws(SystemError) {
        var request: pollfd = pollfd(fd: descriptor, events: 0, revents: 0)
        if poll(&request, 1, 0) > 0, request.revents & Int16(POLLERR) != 0 {
            throw SystemError("write \(name)", code: EPIPE)
        }
        _ = try transfer("write", when: POLLOUT) { Glibc.write(descriptor, "", 0) }
    }

    /// Returns once the contents, or a folder's entries, are on the disk.
    package func synchronize() throws(SystemError) {
        try systemCall("sync \(name)") { fsync(descriptor) }
    }

    /// Goes back to the start.
    package func rewind() throws(SystemError) {
        try systemCall("rewind \(name)") { lseek(descriptor, 0, SEEK_SET) }
    }

    /// Runs a read or a write. Whoever shares the descriptor may have made it non-blocking, so wait if need be.
    func transfer(_ verb: String, when event: Int32, _ call: () -> Int) throws(SystemError) -> Int {
        while true {
            do {
                return try systemCall("\(verb) \(name)", call)
            } catch {
                guard error.code == EAGAIN else { throw error }
                var request: pollfd = pollfd(fd: descriptor, events: Int16(event), revents: 0)
                try systemCall("\(verb) \(name)") { poll(&request, 1, -1) }
            }
        }
    }

    /// Lets a pipe hold several blocks, so that its two ends take turns less often. Other files ignore it.
    func widenPipe() {
        _ = cypher_set_pipe_size(descriptor, 1 << 20)
    }
}
