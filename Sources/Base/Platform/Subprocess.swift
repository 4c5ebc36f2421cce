import CLinux
import Glibc
import Primitives

/// Another program, started without a shell. When the last reference goes, its pipes close and it is waited for.
package final class Subprocess {
    /// The connection of one of the program's standard streams.
    package enum Stream {
        case inherited
        /// The stream is a pipe, whose other end is `input`, `output` or `errors`.
        case pipe
        /// The stream is `/dev/null`.
        case nothing
        case file(File)
    }

    package private(set) var input: File?
    package private(set) var output: File?
    package private(set) var errors: File?

    private let name: String
    private let isDependent: Bool
    private var id: pid_t = 0
    private var status: Int32?

    /// A `program` without a slash is looked for on the PATH. `variables` change the environment; nil removes one.
    /// A program that `isDependent` does not outlive this object, nor this process unless that gets SIGKILL.
    package init(
        _ program: String, _ arguments: [String] = [], variables: [String: String?] = [:],
        input: Stream = .pipe, output: Stream = .pipe, errors: Stream = .inherited, isDependent: Bool = false
    ) throws(SystemError) {
        name = program
        self.isDependent = isDependent
        var theirs: [File?] = [nil, nil, nil]
        (self.input, theirs[0]) = try input.ends(named: "the input of \(program)", isInput: true)
        (self.output, theirs[1]) = try output.ends(named: "the output of \(program)", isInput: false)
        (self.errors, theirs[2]) = try errors.ends(named: "the errors of \(program)", isInput: false)
        id = try spawn([program] + arguments, environment: environment(changedBy: variables), streams: theirs)
        if isDependent { SignalCleanup.remember(child: id) }
    }

    deinit {
        closeInput()
        if id != 0, isDependent, status == nil, !endsSoon(child: id) { terminate(child: id) }
        (output, errors) = (nil, nil)
        if id != 0 { _ = try? wait() }
    }

    /// Lets the program see the end of its input.
    package func closeInput() { input = nil }

    /// Closes the program's input and waits for it to end. As in a shell, a fatal signal gives the status 128 plus its
    /// number. Read the output first, or both processes may wait for ever.
    @discardableResult
    package func wait() throws(SystemError) -> Int32 {
        if let status { return status }
        closeInput()
        if isDependent { SignalCleanup.forget(child: id) }
        var raw: Int32 = 0
        try systemCall("wait for \(name)") { waitpid(id, &raw, 0) }
        let ended: Int32 = raw & 0x7F == 0 ? (raw >> 8) & 0xFF : 128 + (raw & 0x7F)
        status = ended
        return ended
    }

    /// Reads the output to its end, then waits.
    package func finish() throws -> (status: Int32, output: [UInt8]) {
        closeInput()
        let collected: Block = try output.map(FileSource.init)?.collect(limit: .max) ?? []
        return (try wait(), [UInt8](revealing: collected))
    }
}

/// Asks a child process to end, so that it can restore its terminal, and kills it if it does not. This is safe in a
/// signal handler.
func terminate(child id: pid_t) {
    kill(id, SIGTERM)
    if !endsSoon(child: id) { kill(id, SIGKILL) }
}

/// Returns whether a child process ends within about a second. It keeps its ID until it is waited for.
private func endsSoon(child id: pid_t) -> Bool {
    var milliseconds = 0
    while milliseconds < 1000 {
        var report = siginfo_t()
        if waitid(P_PID, id_t(id), &report, WEXITED | WNOHANG | WNOWAIT) != 0 || report.si_signo != 0 { return true }
        poll(nil, 0, 1)
        milliseconds += 1
    }
    return false
}

extension ThisProcess {
    /// Replaces this process with `program`, which is found as for a `Subprocess`. `name` overrides its `argv[0]`.
    package static func replace(with program: String, _ arguments: [String], as name: String? = nil)
        throws(SystemError) -> Never
    {
        Block.wipeSpareBuffers()
        SignalCleanup.run()
        let code: Int32 = withCStrings(([name ?? program] + arguments).map(\.utf8CString)) { words in
            execvp(program, words)
            return errno
        }
        throw SystemError("run \(program)", code: code)
    }
}

extension Subprocess.Stream {
    fileprivate func ends(named name: String, isInput: Bool) throws(SystemError) -> (ours: File?, theirs: File?) {
        switch self {
        case .inherited: return (nil, nil)
        case .nothing: return (nil, try File(path: "/dev/null", flags: O_RDWR))
        case .file(let file): return (nil, file)
        case .pipe:
            var descriptors: [Int32] = [-1, -1]
            try systemCall("make a pipe") { cypher_pipe(&descriptors) }
            let ends: [File] = descriptors.map { File(descriptor: $0, name: name) }
            return isInput ? (ends[1], ends[0]) : (ends[0], ends[1])
        }
    }
}

/// A C string with its terminator, in any encoding.
private typealias CString = ContiguousArray<CChar>

/// Inherited variables are passed on byte for byte.
private func environment(changedBy changes: [String: String?]) -> [CString] {
    let inherited: [CString] = sequence(first: cypher_environment()) { $0 + 1 }.lazy.prefix { $0.pointee != nil }
        .compactMap { $0.pointee.map { CString(UnsafeBufferPointer(start: $0, count: strlen($0) + 1)) } }
    return inherited.filter { entry in !changes.keys.contains { entry.starts(with: "\($0)=".utf8CString.dropLast()) } }
        + changes.compactMap { name, value in value.map { "\(name)=\($0)".utf8CString } }
}

/// The signals that `ThisProcess.harden` ignores get their default action back, and none is blocked.
private func spawn(_ words: [String], environment: [CString], streams: [File?]) throws(SystemError) -> pid_t {
    var actions = posix_spawn_file_actions_t()
    posix_spawn_file_actions_init(&actions)
    defer { posix_spawn_file_actions_destroy(&actions) }
    for case (let number, let file?) in zip(STDIN_FILENO..., streams) {
        posix_spawn_file_actions_adddup2(&actions, file.descriptor, number)
    }

    var attributes = posix_spawnattr_t()
    var signals = sigset_t()
    posix_spawnattr_init(&attributes)
    defer { posix_spawnattr_destroy(&attributes) }
    posix_spawnattr_setsigmask(&attributes, &signals)
    for number in [SIGPIPE, SIGXFSZ] { sigaddset(&signals, number) }
    posix_spawnattr_setsigdefault(&attributes, &signals)
    posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

    var id: pid_t = 0
    defer { extendLifetime(streams) }
    let code: Int32 = withCStrings(words.map(\.utf8CString)) { arguments in
        withCStrings(environment) { posix_spawnp(&id, words[0], &actions, &attributes, arguments, $0) }
    }
    guard code == 0 else { throw SystemError("run \(words[0])", code: code) }
    return id
}

/// Lends `strings` as a list that ends in a null pointer.
private func withCStrings<Result>(_ strings: [CString], _ body: ([UnsafeMutablePointer<CChar>?]) -> Result) -> Result {
    let list: [UnsafeMutablePointer<CChar>?] = strings.map { strdup(Array($0)) } + [nil]
    defer { for string in list { free(string) } }
    return body(list)
}

/// A program that is installed with cypher, and does what would slow every other command down.
package enum Helper {
    package struct Missing: Error, Equatable, CustomStringConvertible {
        package let name: String

        package var description: String { "\(name) is neither beside cypher nor in ../libexec/cypher" }
    }

    /// Looks beside the real executable, then in `../libexec/cypher`. Helpers get secrets, so the PATH is not used.
    package static func path(of name: String, beside executable: String? = nil) throws -> String {
        let folder = Path(try executable ?? ThisProcess.executablePath()).parent
        let places: [Path] = [folder / name, folder.parent / "libexec/cypher" / name]
        guard let found = places.first(where: \.isProgram) else { throw Missing(name: name) }
        return found.text
    }
}
