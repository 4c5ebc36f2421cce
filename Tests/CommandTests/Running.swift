import Foundation
import Platform
import TestSupport

/// A program in a session of its own. It is killed if it still runs when the value goes.
///
/// Its output goes to files, so it never waits for the test to read.
final class Running {
    private let user: User
    private let streams: TemporaryFolder
    private var keyboard: File?
    private var process: pid_t = 0
    private var status: Int32?
    /// How much of each stream has been handed out as lines.
    private var taken: [String: Int] = [:]

    /// With no `input`, standard input is a pipe that `send` writes to.
    init(_ words: [String], as user: User, input: [UInt8]?, terminal: PseudoTerminal? = nil, showing: [Int32] = [])
        throws
    {
        self.user = user
        streams = try TemporaryFolder()
        let source: File
        if let input {
            source = try File(path: streams.put("input", input))
        } else {
            (source, keyboard) = try makePipe()
        }
        let files = try [source] + ["output", "errors"].map { try File(path: streams.put($0, []), flags: O_WRONLY) }
        process = try spawn(
            ["env", "--chdir", user.folder.path] + words, environment: user.environment,
            streams: zip(0..., files).map { showing.contains($0) ? terminal?.terminal ?? $1 : $1 },
            terminal: terminal?.terminal)
    }

    deinit {
        guard process != 0, status == nil else { return }
        kill(-process, SIGKILL)
        waitpid(process, nil, 0)
    }

    /// Writes to standard input.
    func send(_ bytes: [UInt8]) throws { try keyboard?.write(bytes) }

    func signal(_ number: Int32) { if status == nil { kill(process, number) } }

    /// Waits for the next line on standard output that starts with `prefix`, and returns the rest of it.
    @discardableResult
    func outputLine(after prefix: String = "") throws -> String { try line(of: "output", after: prefix) }

    /// The same for standard error.
    @discardableResult
    func errorLine(after prefix: String = "") throws -> String { try line(of: "errors", after: prefix) }

    /// Closes standard input, and waits for the end.
    func finish() throws -> Outcome {
        keyboard = nil
        let status = try wait(for: "the end") { self.status }
        return try Outcome(status: status, output: streams.read("output"), errors: streams.read("errors").text)
    }

    private func line(of stream: String, after prefix: String) throws -> String {
        try wait(for: prefix) {
            let lines = try streams.read(stream).split(separator: 0x0A, omittingEmptySubsequences: false).dropLast()
            let fresh = lines.dropFirst(taken[stream] ?? 0)
            guard let index = fresh.firstIndex(where: { $0.starts(with: prefix.utf8) }) else { return nil }
            taken[stream] = index + 1
            return Array(lines[index].dropFirst(prefix.utf8.count)).text
        }
    }

    private func wait<Value>(for what: String, _ look: () throws -> Value?) throws -> Value {
        let deadline = ContinuousClock.now + .seconds(Stalled.seconds)
        repeat {
            var raw: Int32 = 0
            if status == nil, waitpid(process, &raw, WNOHANG) == process {
                status = raw & 0x7F == 0 ? raw >> 8 : 128 + raw & 0x7F
            }
            if let value = try look() { return value }
            usleep(2000)
        } while status == nil && .now < deadline
        throw Stalled(waitingFor: what, seen: try streams.read("errors").text)
    }
}

/// Starts a program in a new session, with default signals and no descriptors but `streams`.
private func spawn(_ words: [String], environment: [String: String], streams: [File], terminal: File?) throws -> pid_t {
    var (actions, attributes, signals) = (posix_spawn_file_actions_t(), posix_spawnattr_t(), sigset_t())
    posix_spawn_file_actions_init(&actions)
    defer { posix_spawn_file_actions_destroy(&actions) }
    for (number, file) in zip(Int32(0)..., streams) {
        posix_spawn_file_actions_adddup2(&actions, file.descriptor, number)
    }
    if let terminal {
        // The first terminal that the leader of a session opens becomes its controlling one.
        let name = try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/fd/\(terminal.descriptor)")
        posix_spawn_file_actions_addopen(&actions, 3, name, O_RDWR, 0)
    }
    for number in Int32(3)..<256 { posix_spawn_file_actions_addclose(&actions, number) }

    posix_spawnattr_init(&attributes)
    defer { posix_spawnattr_destroy(&attributes) }
    posix_spawnattr_setsigmask(&attributes, &signals)
    sigfillset(&signals)
    posix_spawnattr_setsigdefault(&attributes, &signals)
    let newSession: Int32 = 0x80  // POSIX_SPAWN_SETSID, which Glibc does not export to Swift.
    posix_spawnattr_setflags(&attributes, Int16(newSession | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

    let lists = [words, environment.map { "\($0)=\($1)" }].map { list in list.map { strdup($0) } + [nil] }
    defer { for string in lists.joined() { free(string) } }
    var process: pid_t = 0
    let code = withExtendedLifetime(streams) {
        posix_spawnp(&process, words[0], &actions, &attributes, lists[0], lists[1])
    }
    guard code == 0 else { throw POSIXError(POSIXErrorCode(rawValue: code) ?? .EINVAL) }
    return process
}
