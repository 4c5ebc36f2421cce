import CLinux
import Glibc
import Primitives

/// A random name in a folder. Its file is removed when this object is released or a signal ends the process.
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

    /// Creates the file. Error messages call it `name`.
    func create(name: String, permissions: mode_t) throws(SystemError) -> File {
        let flags: Int32 = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC
        let descriptor: Int32 = try systemCall("create \(name)") {
            SignalCleanup.creating { open(path, flags, permissions) }
        }
        return File(descriptor: descriptor, name: name)
    }
}

extension File {
    /// Makes a scratch file that only we can reach and that vanishes when it is closed. It prefers `/var/tmp` to
    /// `/tmp`, which is often held in memory.
    package static func anonymous() throws(SystemError) -> File {
        if let folder = try ThisProcess.variable("TMPDIR") { return try anonymous(in: folder) }
        if let file = try? anonymous(in: "/var/tmp") { return file }
        return try anonymous(in: "/tmp")
    }

    static func anonymous(in folder: String) throws(SystemError) -> File {
        let name = "a temporary file in \(folder)"
        if let file = unnamed(in: folder, name: name, permissions: 0o600) { return file }
        return try TemporaryName(in: folder).create(name: name, permissions: 0o600)
    }

    /// Makes a file that no folder lists yet. Returns nil on any failure, since not every file system can make one.
    static func unnamed(in folder: String, name: String, permissions: mode_t) -> File? {
        let descriptor: Int32 = open(folder, cypher_O_TMPFILE | O_RDWR | O_CLOEXEC, permissions)
        return descriptor < 0 ? nil : File(descriptor: descriptor, name: name)
    }
}

/// A private folder that is removed, with all that is in it, when the work is done or a signal ends the process.
///
/// A thread waits for the signal, since a handler could not wait for a program that is writing in the folder.
package final class ScratchFolder: Sendable {
    /// The path is absolute, so that the folder can be removed from any working folder.
    package let path: Path
    private let lock: Locked<Void> = Locked(())

    private init(in parent: Path) throws { path = try parent.resolved() / "cypher-\(Random.bytes(8).hex)" }

    /// Runs `body` with a new folder. `body` must be a command's whole work, because from here on only the waiting
    /// thread receives the signals that ask the process to end.
    package static func with<Result>(in parent: Path? = nil, _ body: (ScratchFolder) throws -> Result) throws -> Result
    {
        let signals = EndingSignals()
        let folder = try ScratchFolder(in: parent ?? Path(ThisProcess.variable("TMPDIR") ?? "/tmp"))
        let slot: Int? = SignalCleanup.remember(folder.path.text)
        defer { slot.map(SignalCleanup.forget) }
        try systemCall("make the folder \(folder.path)") { mkdir(folder.path.text, 0o700) }
        defer { folder.use { cypher_remove_tree(AT_FDCWD, folder.path.text) } }
        try signals.answer { die in
            folder.use {
                cypher_remove_tree(AT_FDCWD, folder.path.text)
                die()
            }
        }
        return try body(folder)
    }

    /// Runs `body` and holds back the removal meanwhile. Whatever writes in the folder must run in here.
    package func use<Result>(_ body: () throws -> Result) rethrows -> Result {
        try lock.withLock { _ in try body() }
    }
}
