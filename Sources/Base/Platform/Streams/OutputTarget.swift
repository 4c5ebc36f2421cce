import Glibc

/// What a path given for output leads to, once symbolic links are followed.
enum OutputTarget {
    /// A device, a FIFO or a descriptor that we were started with: written in place.
    case stream(File)
    /// A regular file, or a name that is free. `path` is not a symbolic link.
    case name(path: String, folder: String)

    /// As many as the kernel follows.
    private static let mostLinks: Int = 40

    init(_ path: String) throws(SystemError) {
        // The kernel looks first, so that its refusal to follow a stranger's link in /tmp stands.
        var status: stat = stat()
        let code: Int32 = stat(path, &status) == 0 ? 0 : errno
        guard code == 0 || (code == ENOENT && !path.isEmpty) else { throw SystemError("create \(path)", code: code) }

        var resolved: String = path
        for _ in 0..<Self.mostLinks {
            let folder: String = Path(resolved).parent.text
            if code == 0, let descriptor = resolved.split(separator: "/").last.flatMap({ Int32($0) }),
                Self.listsOurDescriptors(folder)
            {
                self = .stream(try File(inherited: descriptor, name: path))
                return
            }
            guard let target = try linkTarget(of: resolved) else { break }
            resolved = target.utf8.first == UInt8(ascii: "/") ? target : "\(folder)/\(target)"
        }
        if code == 0, status.kind != S_IFREG {
            self = .stream(try File(path: path, flags: O_WRONLY))
        } else if resolved.utf8.last == UInt8(ascii: "/") {
            throw SystemError("create \(path)", code: ENOENT)
        } else {
            self = .name(path: resolved, folder: Path(resolved).parent.text)
        }
    }

    private static func listsOurDescriptors(_ folder: String) -> Bool {
        guard let resolved = try? Path(folder).resolved(), let id = try? linkTarget(of: "/proc/self") else {
            return false
        }
        return resolved.text == "/proc/\(id)/fd"
    }
}
