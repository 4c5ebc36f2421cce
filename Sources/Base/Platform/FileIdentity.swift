import Glibc

/// Tells whether two names or descriptors reach the same stored bytes. Only regular files and disks have an
/// identity: reading and writing the same terminal, socket or `/dev/null` harms nothing.
package struct FileIdentity: Hashable, Sendable {
    private let device: dev_t
    private let inode: ino_t

    /// Follows symbolic links. Nil if nothing is there.
    package init?(path: String) {
        var status: stat = stat()
        guard stat(path, &status) == 0 else { return nil }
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
        var status: stat = stat()
        try systemCall("examine \(name)") { fstat(descriptor, &status) }
        return status
    }
}

extension stat {
    /// One of the `S_IF` constants.
    var kind: mode_t { st_mode & S_IFMT }
}

extension Path {
    /// Text that is the same for every name of this file or folder. Nil if nothing is there.
    package var inodeLabel: String? {
        var status: stat = stat()
        return stat(text, &status) == 0 ? "\(status.st_dev):\(status.st_ino)" : nil
    }
}
