import Glibc
import Messaging
import Platform
import Primitives

/// The files that were sent to a room. They stay in memory for as long as messages stay in view.
struct ReceivedFiles {
    /// Beyond this many files, the oldest is dropped.
    private static let limit: Int = 16

    private var files: [(number: Int, file: SharedFile, expiry: Duration)] = []
    private var lastNumber: Int = 0

    /// Reads a file to send. It must be a regular file, since anything else could keep the room waiting.
    static func read(_ path: String) throws -> SharedFile {
        guard !path.isEmpty else { throw CommandError("name a file") }
        let source = try FileSource(File(path: expanded(path), flags: O_RDONLY | O_NONBLOCK))
        guard source.size != nil else { throw CommandError("\(path) is not a regular file") }
        guard let contents = try source.collect(limit: SharedFile.sizeLimit) else { throw MessagingError.fileTooLarge }
        return try SharedFile(name: path, contents: contents)
    }

    /// Returns the number by which the user asks for the file.
    mutating func add(_ file: SharedFile, until expiry: Duration) -> Int {
        lastNumber += 1
        files = files.suffix(Self.limit - 1) + [(lastNumber, file, expiry)]
        return lastNumber
    }

    mutating func expire(at now: Duration) {
        guard files.contains(where: { $0.expiry <= now }) else { return }
        files.removeAll { $0.expiry <= now }
        Block.wipeSpareBuffers()
    }

    /// Takes `N [PATH]`, where the number may be left out while there is only one file. It never replaces a file, and
    /// returns the path that it wrote.
    func save(_ argument: String) throws -> String {
        let word: Substring = argument.prefix { $0 != " " }
        let number: Int? = Int(word)
        guard let file = files.first(where: { $0.number == number || number == nil && files.count == 1 })?.file else {
            throw CommandError(files.isEmpty ? "no file is waiting" : "give the number of a file that is still here")
        }
        var path: String = try Self.expanded(
            String(argument.dropFirst(number == nil ? 0 : word.count).drop { $0 == " " }))
        if path.isEmpty {
            path = file.name
        } else if access(path + "/.", F_OK) == 0 {
            path = (Path(path) / file.name).text
        }
        let output = try OutputFile(path: path, replacing: false, isPrivate: true)
        try output.write(file.contents)
        try output.commit()
        return path
    }

    /// Expands a leading `~`, since no shell has seen the path.
    private static func expanded(_ path: String) throws -> String {
        guard path == "~" || path.hasPrefix("~/"), let home = try ThisProcess.variable("HOME") else { return path }
        return home + path.dropFirst()
    }
}
