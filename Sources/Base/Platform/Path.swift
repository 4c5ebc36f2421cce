import Glibc
import Primitives

/// A place in the file system, and what can be done to it by name.
package struct Path: Sendable, Hashable, CustomStringConvertible {
    package let text: String

    package init(_ text: String) { self.text = text }

    package var description: String { text }

    /// The entry `name` of a folder.
    package static func / (folder: Path, name: String) -> Path {
        Path(folder.text.utf8.last == slash ? folder.text + name : folder.text + "/" + name)
    }

    /// The folder that holds this entry.
    package var parent: Path {
        let reversed: ArraySlice<UInt8> = Array(text.utf8.reversed()).drop { $0 == Self.slash }.drop {
            $0 != Self.slash
        }
        return reversed.isEmpty
            ? Path(text.utf8.first == Self.slash ? "/" : ".")
            : Path(String(decoding: reversed.dropFirst(reversed.count > 1 ? 1 : 0).reversed(), as: UTF8.self))
    }

    private static let slash: UInt8 = UInt8(ascii: "/")

    /// Whether something is there. A folder that cannot be searched is an error, not a no.
    package func exists() throws(SystemError) -> Bool {
        var status: stat = stat()
        return try unlessMissing("look at \(text)") { stat(text, &status) }
    }

    /// The absolute name of something that exists, with links followed.
    package func resolved() throws(SystemError) -> Path {
        guard let name = realpath(text, nil) else { throw SystemError("find \(text)", code: errno) }
        defer { free(name) }
        return Path(try String(exactly: name, as: "the full name of \(text)"))
    }

    /// Whether something is there on which its group or others have any right.
    package var isShared: Bool {
        var status: stat = stat()
        return stat(text, &status) == 0 && status.st_mode & 0o077 != 0
    }

    /// Makes this folder and those above it that are missing, durably and for their owner alone.
    package func makePrivateFolder() throws(SystemError) { try makeFolder(permissions: 0o700) }

    /// The same with other permissions, less those that the umask takes away.
    package func makeFolder(permissions: mode_t) throws(SystemError) {
        guard try !exists() else { return }
        if parent != self { try parent.makeFolder(permissions: permissions) }
        try systemCall("make the folder \(text)") { mkdir(text, permissions) == 0 || errno == EEXIST ? 0 : -1 }
        try parent.synchronize()
    }

    /// The names in a folder, sorted. Those that are not UTF-8 are left out, as no `Path` can reach them.
    package func entries() throws(SystemError) -> [String] { try listing().compactMap { $0 }.sorted() }

    /// How many entries a folder has, whatever their names.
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
        } catch {
            guard error.code == EINVAL else { throw error }
        }
    }

    /// Runs `body` with an advisory lock on an existing file or folder, waiting for whoever holds it.
    package func withLock<Result>(_ body: () throws -> Result) throws -> Result {
        let file = try File(path: text)
        try systemCall("lock \(text)") { flock(file.descriptor, LOCK_EX) }
        defer { flock(file.descriptor, LOCK_UN) }
        return try body()
    }

    /// Runs a system call and returns false if it found nothing at the path.
    private func unlessMissing(_ action: @autoclosure () -> String, _ call: () -> Int32) throws(SystemError) -> Bool {
        do {
            return try systemCall(action(), call) == 0
        } catch {
            guard error.isMissingFile else { throw error }
            return false
        }
    }
}

extension File {
    /// Puts zeros on the disk in place of the contents. Flash and copy-on-write file systems may keep the old ones.
    package func overwriteWithZeros() throws {
        var remaining: Int = try systemCall("measure \(name)") { lseek(descriptor, 0, SEEK_END) }
        try systemCall("rewind \(name)") { lseek(descriptor, 0, SEEK_SET) }
        let zeros = [UInt8](repeating: 0, count: min(remaining, Block.preferredSize))
        while remaining > 0 {
            try write(zeros.prefix(remaining))
            remaining -= zeros.count
        }
        try synchronize()
    }
}
