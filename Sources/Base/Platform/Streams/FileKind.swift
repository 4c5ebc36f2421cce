import Glibc

/// What a path leads to, as far as that shows without opening it.
package enum FileKind: Equatable {
    case regular(size: Int)
    case folder
    /// A device, a FIFO, a socket, or a link that is not followed.
    case other

    package init(at path: String, followingLinks: Bool = true) throws(SystemError) {
        var status = stat()
        try systemCall("open \(path)") { followingLinks ? stat(path, &status) : lstat(path, &status) }
        switch status.kind {
        case S_IFREG: self = .regular(size: status.st_size)
        case S_IFDIR: self = .folder
        default: self = .other
        }
    }
}
