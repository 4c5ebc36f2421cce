import Foundation
import TestSupport
import Testing

/// Someone who runs the debug `cypher`, in a folder of their own that is also the working directory.
///
/// The store is in `home/`. A command has no controlling terminal unless it is given one.
struct User {
    /// Where the executables under test are.
    static let programs = URL(fileURLWithPath: "/proc/self/exe").resolvingSymlinksInPath()
        .deletingLastPathComponent().path

    let folder: TemporaryFolder
    /// All that a command gets.
    var environment: [String: String]

    init() throws {
        folder = try TemporaryFolder()
        environment = [
            "PATH": Self.programs + ":/usr/local/bin:/usr/bin:/bin", "HOME": folder.path, "TMPDIR": folder.path,
            "CYPHER_HOME": folder["home"],
        ]
    }

    /// The same user, with these variables set or, for nil, unset.
    func with(_ variables: [String: String?]) -> User {
        var user = self
        for (name, value) in variables { user.environment[name] = value }
        return user
    }

    /// Runs `cypher`, which must succeed.
    @discardableResult
    func run(_ words: String..., input: [UInt8] = [], at place: SourceLocation = #_sourceLocation) throws -> Outcome {
        try attempt(words, input: input).succeeded(at: place)
    }

    /// Runs `cypher`, whatever comes of it.
    func attempt(_ words: String..., input: [UInt8] = []) throws -> Outcome { try attempt(words, input: input) }

    func attempt(_ words: [String], input: [UInt8] = []) throws -> Outcome {
        try Running(["cypher"] + words, as: self, input: input).finish()
    }

    /// Runs a line of bash, for pipes, redirections and limits. A pipeline fails if any part does.
    func shell(_ line: String, input: [UInt8] = []) throws -> Outcome {
        try Running(["bash", "-o", "pipefail", "-c", line], as: self, input: input).finish()
    }

    /// Starts `cypher` with its standard input open. `terminal` becomes its controlling terminal, and takes the place
    /// of the standard streams that `showing` lists.
    func start(_ words: String..., on terminal: PseudoTerminal? = nil, showing: [Int32] = []) throws -> Running {
        try Running(["cypher"] + words, as: self, input: nil, terminal: terminal, showing: showing)
    }

    /// Makes a key for "Name <name@example.org>" in a store with no passphrase, and returns its fingerprint.
    @discardableResult
    func keygen(_ name: String, _ more: String..., at place: SourceLocation = #_sourceLocation) throws -> String {
        try attempt(["keygen", "\(name) <\(name.lowercased())@example.org>", "--no-passphrase"] + more)
            .succeeded(at: place).line
    }

    /// Imports the certificate of one of `other`'s keys.
    func learn(_ key: String, from other: User) throws { try run("import", input: other.run("export", key).output) }

    /// Writes a file, and returns the name that this user's commands know it by.
    @discardableResult
    func file(_ name: String, _ text: String) throws -> String {
        try folder.put(name, text.bytes)
        return name
    }

    func has(_ name: String) -> Bool { FileManager.default.fileExists(atPath: folder[name]) }

    func permissions(_ name: String) throws -> Int? {
        try FileManager.default.attributesOfItem(atPath: folder[name])[.posixPermissions] as? Int
    }
}
