import Glibc
import Primitives

/// A place in the file system, and what can be done to it by name.
package struct Path: Sendable, Hashable, CustomStringConvertible {
    package let text: String

    package init(_ text: String) { self.text = text }

    package var description: String { text }

    /// Returns the path of the entry `name` in a folder.
    package static func / (folder: Path, name: String) -> Path {
        Path(folder.text.utf8.last == slash ? folder.text + name : folder.text + "/" + name)
    }

    /// The folder that holds this entry.
    package var parent: Path {
        let backwards: ArraySlice<UInt8> = Array(text.utf8.reversed()).drop { $0 == Self.slash }
        let folder: [UInt8] = backwards.drop { $0 != Self.slash }.reversed()
        guard folder.count > 1 else { return Path(text.utf8.first == Self.slash ? "/" : ".") }
        return Path(String(decoding: folder.dropLast(), as: UTF8.self))
    }

    private static let slash: UInt8 = UInt8(ascii: "/")

    /// Returns whether something is there. Throws if a folder on the way cannot be searched.
    package func exists() throws(SystemError) -> Bool {
        var status = stat()
        return try unlessMissing("look at \(text)") { stat(text, &status) }
    }

    /// Returns the absolute path of something that exists, with links followed.
    package func resolved() throws(SystemError) -> Path {
        guard let name = realpath(text, nil) else { throw SystemError("find \(text)", code: errno) }
        defer { free(name) }
        return Path(try String(exactly: name, as: "the full name of \(text)"))
    }

    /// Whether something is there on which its group or others have any right.
    package var isShared: Bool { (status?.st_mode ?? 0) & 0o077 != 0 }

    package var isProgram: Bool { status?.kind == S_IFREG && access(text, X_OK) == 0 }

    /// A text that is the same for every name of this file or folder, or nil if nothing is there.
    package var inodeLabel: String? { status.map { "\($0.st_dev):\($0.st_ino)" } }

    /// The file type of the entry itself, as one of the `S_IF` constants. A link is not followed.
    package var entryKind: mode_t? {
        var status = stat()
        return lstat(text, &status) == 0 ? status.kind : nil
    }

    /// The status of what is there, with links followed, or nil if it cannot be read.
    var status: stat? {
        var status = stat()
        return stat(text, &status) == 0 ? status : nil
    }

    /// Makes the missing folders as `makeFolder` does, for their owner alone.
    package func makePrivateFolder(forOwnerOf reference: Path? = nil) throws(SystemError) {
        try makeFolder(permissions: 0o700, forOwnerOf: reference)
    }

    /// Makes this folder and those above it that are missing, durably and with `permissions` less the umask. Each is
    /// given to the owner of `reference`, if there is one.
    package func makeFolder(permissions: mode_t, forOwnerOf reference: Path? = nil) throws(SystemError) {
        guard try !exists() else { return }
        if parent != self { try parent.makeFolder(permissions: permissions, forOwnerOf: reference) }
        try systemCall("make the folder \(text)") { mkdir(text, permissions) == 0 || errno == EEXIST ? 0 : -1 }
        try parent.synchronize()
        if let reference { try changeOwner(toThatOf: reference) }
    }

    /// Returns the sorted names in a folder. Those that are not UTF-8 are left out, as no `Path` can reach them.
    package func entries() throws(SystemError) -> [String] { try listing().compactMap { $0 }.sorted() }

    /// Counts a folder's entries, including those whose names are not UTF-8.
    package func entryCount() throws(SystemError) -> Int { try listing().count }

    private func listing() throws(SystemError) -> [String?] {
        guard let folder = opendir(text) else { throw SystemError("list \(text)", code: errno) }
        defer { closedir(folder) }
        var names: [String?] = []
        while true {
            errno = 0
            guard let entry = readdir(folder) else { break }
            guard let name = entry.pointer(to: \.d_name) else { continue }
            names.append(String(validatingCString: UnsafeRawPointer(name).assumingMemoryBound(to: CChar.self)))
        }
        guard errno == 0 else { throw SystemError("list \(text)", code: errno) }
        return names.filter { $0 != "." && $0 != ".." }
    }

    /// Removes a file or an empty folder, if it is there.
    package func remove() throws(SystemError) {
        _ = try unlessMissing("remove \(text)") { Glibc.remove(text) }
    }

    /// Overwrites a file with zeros and removes it, if it is there.
    package func overwriteAndRemove() throws {
        do {
            try File(path: text, flags: O_WRONLY | O_NOFOLLOW | O_NONBLOCK).overwriteWithZeros()
        } catch let error as SystemError where error.isMissingFile {
            return
        }
        try remove()
        try parent.synchronize()
    }

    /// Gives this file the name `destination` in one durable step, replacing what was there.
    package func move(to destination: Path) throws(SystemError) {
        try systemCall("rename \(text) to \(destination)") { rename(text, destination.text) }
        try destination.parent.synchronize()
    }

    /// Replaces the file. After a crash it is wholly old or wholly new.
    package func write(_ bytes: some ByteString, permissions: mode_t = 0o600) throws {
        let draft: Path = parent / ".draft-\(Random.bytes(8).hex)"
        let file = try File(path: draft.text, flags: O_WRONLY | O_CREAT | O_EXCL, permissions: permissions)
        do {
            try file.write(bytes)
            try file.synchronize()
            try draft.move(to: self)
        } catch {
            try? draft.remove()
            throw error
        }
    }

    /// Returns once a folder's entries are on the disk, or at once on a file system that cannot sync folders.
    package func synchronize() throws(SystemError) {
        do {
            try File(path: text).synchronize()
        } catch  where error.code == EINVAL {}
    }

    /// Runs `body` with an advisory lock on an existing file or folder, waiting for whoever holds it. Unless `waits`,
    /// it throws an error that `isLockHeld` instead.
    package func withLock<Result>(waits: Bool = true, _ body: () throws -> Result) throws -> Result {
        let file = try File(path: text)
        try systemCall("lock \(text)") { flock(file.descriptor, waits ? LOCK_EX : LOCK_EX | LOCK_NB) }
        defer { flock(file.descriptor, LOCK_UN) }
        return try body()
    }

    /// Runs a system call and returns false if it found nothing at the path.
    private func unlessMissing(_ action: @autoclosure () -> String, _ call: () -> Int32) throws(SystemError) -> Bool {
        do {
            return try systemCall(action(), call) == 0
        } catch  where error.isMissingFile {
            return false
        }
    }

    /// Gives an entry that root has made to the user who owns `reference`, provided that this user also owns the
    /// folder that holds the entry. It does nothing for any other user.
    package func changeOwner(toThatOf reference: Path) throws(SystemError) {
        guard geteuid() == 0, let wanted = reference.status, let folder = parent.status else { return }
        guard wanted.st_uid != 0, wanted.st_uid == folder.st_uid else { return }
        try systemCall("change the owner of \(text)") { lchown(text, wanted.st_uid, wanted.st_gid) }
    }
}

extension String {
    /// Reads a path or a name that the system gave. One that is not UTF-8 throws, because repairing it would make it
    /// name something else. `role` describes it for the error, as in `the variable HOME`.
    init(exactly name: UnsafePointer<CChar>, as role: @autoclosure () -> String) throws(SystemError) {
        guard let text = String(validatingCString: name) else {
            throw SystemError("use \(role()), \(String(cString: name))", code: EILSEQ)
        }
        self = text
    }
}

/// Returns the contents of the symbolic link at `path`, or nil if there is no link.
func linkTarget(of path: String) throws(SystemError) -> String? {
    var target = [CChar](repeating: 0, count: Int(PATH_MAX) + 1)
    guard readlink(path, &target, target.count - 1) > 0 else { return nil }
    return try String(exactly: target, as: "the target of \(path)")
}

extension String {
    /// Returns the path without one of these lower-case suffixes, or nil if it has none or no name would be left.
    package func removingSuffix(among suffixes: [String]) -> String? {
        for suffix in suffixes {
            let stem = Substring(unicodeScalars.dropLast(suffix.count))
            guard String(unicodeScalars.suffix(suffix.count)).lowercased() == suffix else { continue }
            return stem.isEmpty || stem.unicodeScalars.last == "/" ? nil : String(stem)
        }
        return nil
    }
}
