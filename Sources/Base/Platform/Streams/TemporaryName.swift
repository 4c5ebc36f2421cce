import CLinux
import Glibc
import Primitives

/// A random name in a folder. Whatever has that name is removed when the value goes or a signal ends the process.
final class TemporaryName {
    let path: String
    private let slot: Int

    init(in folder: String) throws(SystemError) {
        path = "\(folder)/.cypher-\(Random.bytes(8).hex).tmp"
        guard let slot = SignalCleanup.remember(path) else {
            throw SystemError("create a file in \(folder)", code: path.utf8.count < PATH_MAX ? EMFILE : ENAMETOOLONG)
        }
        self.slot = slot
    }

    deinit {
        unlink(path)
        SignalCleanup.forget(slot)
    }

    /// Creates the file, which errors call `name`.
    func create(name: String, permissions: mode_t) throws(SystemError) -> File {
        let flags: Int32 = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC
        return File(descriptor: try systemCall("create \(name)") { open(path, flags, permissions) }, name: name)
    }
}

extension File {
    /// A scratch file that only we can reach and that vanishes when it is closed. It prefers `/var/tmp` to `/tmp`,
    /// which is often held in memory.
    package static func anonymous() throws(SystemError) -> File {
        if let folder = try ThisProcess.variable("TMPDIR") { return try anonymous(in: folder) }
        if let file = try? anonymous(in: "/var/tmp") { return file }
        return try anonymous(in: "/tmp")
    }

    static func anonymous(in folder: String) throws(SystemError) -> File {
        let name: String = "a temporary file in \(folder)"
        if let file = unnamed(in: folder, name: name, permissions: 0o600) { return file }
        return try TemporaryName(in: folder).create(name: name, permissions: 0o600)
    }

    /// A file that no folder lists yet. Nil on any failure, since not every file system can make one.
    static func unnamed(in folder: String, name: String, permissions: mode_t) -> File? {
        let descriptor: Int32 = open(folder, cypher_O_TMPFILE | O_RDWR | O_CLOEXEC, permissions)
        return descriptor < 0 ? nil : File(descriptor: descriptor, name: name)
    }
}
