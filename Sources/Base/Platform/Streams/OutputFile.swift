import CLinux
import Glibc
import Primitives

/// A file that appears, whole, only at `commit`. An earlier release or a fatal signal leaves nothing behind.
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
    package init(path: String, replacing: Bool, isPrivate: Bool, prefersUnnamed: Bool = true) throws(SystemError) {
        identity = FileIdentity(path: path)
        mayReplace = replacing
        target = try OutputTarget(path)
        switch target {
        case .stream(let file): sink = FileSink(file)
        case .name(_, let folder):
            guard replacing || !Self.isTaken(path) else { throw SystemError("create \(path)", code: EEXIST) }
            let permissions: mode_t = isPrivate ? 0o600 : 0o666
            let canLink: Bool = access("/proc/self/fd", F_OK) == 0
            if prefersUnnamed, canLink, let file = File.unnamed(in: folder, name: path, permissions: permissions) {
                sink = FileSink(file)
            } else {
                let name = try TemporaryName(in: folder)
                sink = FileSink(try name.create(name: path, permissions: permissions))
                temporary = name
            }
        }
    }

    /// Whether nothing can be seen before `commit`. Otherwise the caller must treat the file like standard output.
    package var isAtomic: Bool { if case .name = target { true } else { false } }

    package var isTerminal: Bool { sink.file.isTerminal }
    package var isCharacterDevice: Bool { sink.file.isCharacterDevice }

    /// Gives the new file the group and the mode of the one that it replaces, if that is the user's own.
    package func keepPermissions() throws(SystemError) {
        guard case .name(let path, _) = target, let old = Path(path).status, old.st_uid == geteuid() else { return }
        let keepsGroup: Bool = fchown(sink.file.descriptor, old.st_uid, old.st_gid) == 0
        // Some file systems have no modes, and give every file the same one.
        guard try sink.file.status().st_mode != old.st_mode else { return }
        try systemCall(action) { fchmod(sink.file.descriptor, old.st_mode & (keepsGroup ? 0o777 : 0o707)) }
    }

    package func write(_ block: Block) throws { try sink.write(block) }

    /// Writes the pending blocks. The file does not appear yet.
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

    /// Replaces the file at `path`. `link` cannot replace a file, so an unnamed file first gets a temporary name.
    private func replace(_ path: String, in folder: String) throws {
        let name: TemporaryName = try temporary ?? TemporaryName(in: folder)
        if temporary == nil { try linkUnnamed(to: name.path, through: SignalCleanup.creating) }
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

    private func linkUnnamed(to path: String, through call: (() -> Int32) -> Int32 = { $0() }) throws(SystemError) {
        let source = "/proc/self/fd/\(sink.file.descriptor)"
        try systemCall(action) { call { linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) } }
    }

    private static func isTaken(_ path: String) -> Bool { Path(path).entryKind != nil }

    /// A folder that we may write but not read cannot be synced, nor can any on some file systems.
    private static func synchronize(_ folder: String) throws(SystemError) {
        do {
            try Path(folder).synchronize()
        } catch  where error.code == EACCES {}
    }
}

/// The destination of an output path, once symbolic links are followed.
private enum OutputTarget {
    /// A device, a FIFO or an inherited descriptor, which is written in place.
    case stream(File)
    /// A regular file, or a name that is free. `path` is not a symbolic link.
    case name(path: String, folder: String)

    /// The kernel follows the same number of links.
    private static let linkLimit: Int = 40

    init(_ path: String) throws(SystemError) {
        // The kernel resolves the path first, so that its refusal to follow another user's link in /tmp stands.
        var status = stat()
        let code: Int32 = stat(path, &status) == 0 ? 0 : errno
        guard code == 0 || (code == ENOENT && !path.isEmpty) else { throw SystemError("create \(path)", code: code) }

        var resolved: String = path
        for _ in 0..<Self.linkLimit {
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
