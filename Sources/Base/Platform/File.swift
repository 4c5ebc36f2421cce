import CLinux
import Glibc
import Primitives

/// An open file, pipe or terminal. It is closed when the last reference goes.
package final class File: Sendable {
    package static let standardInput: File = File(descriptor: STDIN_FILENO, name: "standard input")
    package static let standardOutput: File = File(descriptor: STDOUT_FILENO, name: "standard output")
    package static let standardError: File = File(descriptor: STDERR_FILENO, name: "standard error")

    package let descriptor: Int32
    /// The file's name in error messages.
    package let name: String

    /// Takes ownership of `descriptor`.
    package init(descriptor: Int32, name: String) {
        self.descriptor = descriptor
        self.name = name
    }

    /// Opens `path`, by default for reading. Child processes do not inherit it.
    package convenience init(path: String, flags: Int32 = O_RDONLY, permissions: mode_t = 0o600) throws(SystemError) {
        let descriptor: Int32 = try systemCall("open \(path)") { open(path, flags | O_CLOEXEC | O_NOCTTY, permissions) }
        self.init(descriptor: descriptor, name: path)
    }

    /// Shares a descriptor that the process was started with, since opening it anew would lose its position. One that
    /// closes on exec is our own and is refused, so a mistaken `/dev/fd/3` cannot reach the store.
    package convenience init(inherited descriptor: Int32, name: String) throws(SystemError) {
        guard fcntl(descriptor, F_GETFD) == 0 else { throw SystemError("open \(name)", code: EBADF) }
        self.init(descriptor: try systemCall("open \(name)") { fcntl(descriptor, F_DUPFD_CLOEXEC, 0) }, name: name)
    }

    deinit { close(descriptor) }

    package var isTerminal: Bool { isatty(descriptor) == 1 }

    /// Reads once into `buffer`, and returns the number of bytes, which is zero at the end.
    package func read(into buffer: MutableBytePointer) throws(SystemError) -> Int {
        try transfer("read", when: POLLIN) { Glibc.read(descriptor, buffer.start, buffer.count) }
    }

    /// Reads until `buffer` is full or the file ends, and returns how many bytes came.
    package func fill(_ buffer: MutableBytePointer) throws(SystemError) -> Int {
        var filled = 0
        while filled < buffer.count {
            let count: Int = try read(into: buffer.dropFirst(filled))
            if count == 0 { break }
            filled += count
        }
        return filled
    }

    /// Reads the rest of the file straight into guarded memory. Returns nil if there are more than `limit` bytes.
    package func readSecret(limit: Int) throws -> SecretBytes? {
        var count = 0
        let buffer = try SecretBytes(count: limit + 1) { count = try fill($0) }
        return count <= limit ? SecretBytes(buffer.prefix(count)) : nil
    }

    /// Writes all of `bytes`.
    package func write(_ bytes: some ByteString) throws {
        try bytes.withPointer { bytes in
            var written = 0
            while written < bytes.count {
                written += try transfer("write", when: POLLOUT) {
                    Glibc.write(descriptor, bytes.start + written, bytes.count - written)
                }
            }
        }
    }

    /// Throws if a write is bound to fail, as far as that shows without writing anything.
    package func checkWritable() throws(SystemError) {
        var request = pollfd(fd: descriptor, events: 0, revents: 0)
        if poll(&request, 1, 0) > 0, request.revents & Int16(POLLERR) != 0 {
            throw SystemError("write \(name)", code: EPIPE)
        }
        _ = try transfer("write", when: POLLOUT) { Glibc.write(descriptor, "", 0) }
    }

    /// Returns once the contents, or a folder's entries, are on the disk.
    package func synchronize() throws(SystemError) {
        try systemCall("sync \(name)") { fsync(descriptor) }
    }

    package func rewind() throws(SystemError) {
        try systemCall("rewind \(name)") { lseek(descriptor, 0, SEEK_SET) }
    }

    /// Puts zeros on the disk in place of the contents. Flash and copy-on-write file systems may keep the old ones.
    package func overwriteWithZeros() throws {
        var remaining: Int = try systemCall("measure \(name)") { lseek(descriptor, 0, SEEK_END) }
        try rewind()
        let zeros = [UInt8](repeating: 0, count: min(remaining, Block.preferredSize))
        while remaining > 0 {
            try write(zeros.prefix(remaining))
            remaining -= zeros.count
        }
        try synchronize()
    }

    /// Runs a read or a write, and waits if a process that shares the descriptor has made it non-blocking.
    func transfer(_ verb: String, when event: Int32, _ call: () -> Int) throws(SystemError) -> Int {
        while true {
            do {
                return try systemCall("\(verb) \(name)", call)
            } catch  where error.code == EAGAIN {
                var request = pollfd(fd: descriptor, events: Int16(event), revents: 0)
                try systemCall("\(verb) \(name)") { poll(&request, 1, -1) }
            }
        }
    }

    /// Lets a pipe hold several blocks, so that its two ends take turns less often. Other files ignore it.
    func widenPipe() {
        _ = cypher_set_pipe_size(descriptor, 1 << 20)
    }
}

/// Tells whether two names or descriptors reach the same stored bytes. Only regular files and disks have an
/// identity: reading and writing the same terminal, socket or `/dev/null` harms nothing.
package struct FileIdentity: Hashable, Sendable {
    private let device: dev_t
    private let inode: ino_t

    /// Follows symbolic links, and fails if nothing is there.
    package init?(path: String) {
        guard let status = Path(path).status else { return nil }
        self.init(status)
    }

    init?(_ status: stat) {
        switch status.kind {
        case S_IFREG: (device, inode) = (status.st_dev, status.st_ino)
        case S_IFBLK: (device, inode) = (status.st_rdev, 0)
        default: return nil
        }
    }
}

extension File {
    package var identity: FileIdentity? { (try? status()).flatMap(FileIdentity.init) }
    package var isCharacterDevice: Bool { (try? status())?.kind == S_IFCHR }

    func status() throws(SystemError) -> stat {
        var status = stat()
        try systemCall("examine \(name)") { fstat(descriptor, &status) }
        return status
    }
}

extension stat {
    /// The file's type, as one of the `S_IF` constants.
    var kind: mode_t { st_mode & S_IFMT }
}

extension Path {
    /// A text that is the same for every name of this file or folder, or nil if nothing is there.
    package var inodeLabel: String? { status.map { "\($0.st_dev):\($0.st_ino)" } }
}
