import CLinux
import Glibc
import Primitives

/// A file that appears, whole, only at `commit`. Dropped before that, or cut short by a signal, it leaves nothing.
///
/// A device, a FIFO or a descriptor such as `/dev/stdout` is written in place instead, and never replaced. Through a
/// symbolic link it is the link's target that is replaced.
package final class OutputFile: Sink {
    /// The file to be replaced is mounted by itself, so it could only be overwritten in place, and not in one step.
    package struct MountPoint: Error, CustomStringConvertible {
        let name: String

        package var description: String { "cannot replace \(name): it is a mount point" }
    }

    /// The stored bytes that this output would overwrite or replace, to compare with the inputs.
    package let identity: FileIdentity?
    private let sink: FileSink
    private let target: OutputTarget
    private let mayReplace: Bool
    private var temporary: TemporaryName?

    /// Fails with `EEXIST` if the name is taken, unless `replacing`. A private file is 0600; others follow the umask.
    package convenience init(path: String, replacing: Bool, isPrivate: Bool) throws(SystemError) {
        let canLink: Bool = access("/proc/self/fd", F_OK) == 0
        try self.init(path: path, replacing: replacing, isPrivate: isPrivate, prefersUnnamed: canLink)
    }

    init(path: String, replacing: Bool, isPrivate: Bool, prefersUnnamed: Bool) throws(SystemError) {
        identity = FileIdentity(path: path)
        mayReplace = replacing
        target = try OutputTarget(path)
        switch target {
        case .stream(let file): sink = FileSink(file)
        case .name(_, let folder):
            guard replacing || !Self.isTaken(path) else { throw SystemError("create \(path)", code: EEXIST) }
            let permissions: mode_t = isPrivate ? 0o600 : 0o666
            if prefersUnnamed, let file = File.unnamed(in: folder, name: path, permissions: permissions) {
                sink = FileSink(file)
            } else {
                let name = try TemporaryName(in: folder)
                sink = FileSink(try name.create(name: path, permissions: permissions))
                temporary = name
            }
        }
    }

    /// Whether nothing can be seen before `commit`. If not, treat it like standard output.
    package var isAtomic: Bool { if case .name = target { true } else { false } }

    package var isTerminal: Bool { sink.file.isTerminal }
    package var isCharacterDevice: Bool { sink.file.isCharacterDevice }

    package func write(_ block: Block) throws { try sink.write(block) }

    /// Writes what waits. The file does not appear yet.
    package func finish() throws { try sink.finish() }

    /// Gives the file its name. It reaches the disk first if `durably`, or if it replaces a file: a crash must not
    /// cost both the old contents and the new.
    package func commit(durably: Bool = false) throws {
        try sink.finish()
        guard case .name(let path, let folder) = target else { return }
        defer { temporary = nil }
        let replaces: Bool = mayReplace && Self.isTaken(path)
        if durably || replaces { try sink.file.synchronize() }
        try reportDelayedErrors()
        if mayReplace { try replace(path, in: folder) } else { try claim(path) }
        if durably || replaces { try Self.synchronize(folder) }
    }

    private var action: String { "create \(sink.file.name)" }

    /// Network file systems report a failed write when a descriptor is closed, any copy of it.
    private func reportDelayedErrors() throws(SystemError) {
        let copy: Int32 = try systemCall(action) { fcntl(sink.file.descriptor, F_DUPFD_CLOEXEC, 0) }
        let code: Int32 = close(copy) == 0 ? 0 : errno
        guard code == 0 || code == EINTR else { throw SystemError("write \(sink.file.name)", code: code) }
    }

    /// A link never replaces, so an unnamed file goes by way of a temporary name.
    private func replace(_ path: String, in folder: String) throws {
        let name: TemporaryName = try temporary ?? TemporaryName(in: folder)
        if temporary == nil { try linkUnnamed(to: name.path) }
        do {
            try systemCall(action) { rename(name.path, path) }
        } catch {
            throw error.code == EBUSY ? MountPoint(name: sink.file.name) : error
        }
        extendLifetime(name)
    }

    /// Takes the name only if it is still free.
    private func claim(_ path: String) throws(SystemError) {
        guard let temporary else { return try linkUnnamed(to: path) }
        if cypher_rename_noreplace(temporary.path, path) == 0 || link(temporary.path, path) == 0 { return }
        // Some file systems can do neither. There, looking first is the best that can be done.
        guard !Self.isTaken(path) else { throw SystemError(action, code: EEXIST) }
        try systemCall(action) { rename(temporary.path, path) }
    }

    private func linkUnnamed(to path: String) throws(SystemError) {
        let source: String = "/proc/self/fd/\(sink.file.descriptor)"
        try systemCall(action) { linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) }
    }

    private static func isTaken(_ path: String) -> Bool {
        var status: stat = stat()
        return lstat(path, &status) == 0
    }

    /// A folder that we may write but not read cannot be synced, nor can any on some file systems.
    private static func synchronize(_ folder: String) throws(SystemError) {
        do {
            try Path(folder).synchronize()
        } catch {
            guard error.code == EACCES else { throw error }
        }
    }
}
