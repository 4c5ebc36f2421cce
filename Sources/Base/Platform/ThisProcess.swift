import CArguments
import CLinux
import Glibc
import Primitives

/// This process and its surroundings.
package enum ThisProcess {
    /// Returns the value of an environment variable. An empty one counts as unset, and one that is not UTF-8 throws.
    package static func variable(_ name: String) throws(SystemError) -> String? {
        guard let value = getenv(name), value.pointee != 0 else { return nil }
        return try String(exactly: value, as: "the variable \(name)")
    }

    /// Returns a variable that is only compared with fixed words, so bytes that are not UTF-8 are replaced instead of
    /// refused. An empty one counts as unset.
    package static func keyword(inVariable name: String) -> String? {
        getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
    }

    /// Returns the bytes of an environment variable, which may be empty or in any encoding.
    package static func secretVariable(_ name: String) -> SecretBytes? {
        getenv(name).map { value in SecretBytes(count: strlen(value)) { memcpy($0.start, value, $0.count) } }
    }

    /// The program's name and its arguments. `CommandLine` is slow, as it parses the whole memory map to find them.
    package static var arguments: [String] {
        (0..<cypher_argument_count()).map { String(cString: cypher_argument($0)) }
    }

    /// Whether `arguments` is exact. If not, it has U+FFFD in place of the bytes that are not UTF-8.
    package static var areArgumentsUTF8: Bool {
        (0..<cypher_argument_count()).allSatisfy { String(validatingCString: cypher_argument($0)) != nil }
    }

    /// `/proc` is not mounted, and nothing else says where the running program is.
    package struct NoProc: Error, CustomStringConvertible {
        package var description: String { "cannot find the folder that cypher is installed in: /proc is not mounted" }
    }

    /// Returns the path of the running program, with links followed.
    package static func executablePath() throws -> String {
        guard let path = try linkTarget(of: "/proc/self/exe") else { throw NoProc() }
        return path
    }

    /// Keeps memory out of core dumps and away from debuggers, and makes a closed pipe or a file size limit an
    /// error like any other. Call it before anything is opened.
    package static func harden() {
        _ = cypher_set_undumpable()
        var none = rlimit(rlim_cur: 0, rlim_max: 0)
        setrlimit(__rlimit_resource_t(RLIMIT_CORE.rawValue), &none)
        signal(SIGPIPE, SIG_IGN)
        signal(SIGXFSZ, SIG_IGN)
        dismissCrashReporter()
        occupyStandardDescriptors()
    }

    package static func changeFolder(to folder: Path) throws(SystemError) {
        try systemCall("enter \(folder)") { chdir(folder.text) }
    }

    /// Makes the controlling terminal standard error, if there is one.
    package static func sendErrorsToTerminal() {
        if let terminal = try? File(path: "/dev/tty", flags: O_WRONLY) { sendErrors(to: terminal) }
    }

    package static func sendErrors(to file: File) { dup2(file.descriptor, STDERR_FILENO) }

    /// Wipes spare buffers, undoes what a signal would have undone, and ends at once, whatever other threads do.
    package static func exit(_ status: Int32) -> Never {
        Block.wipeSpareBuffers()
        SignalCleanup.run()
        Glibc.exit(status)
    }

    /// Where a toolchain is installed, Swift's runtime answers a crash, and Ctrl-\ too, by printing the registers and
    /// waiting on the terminal. Registers can hold keys, so it does that only where `SWIFT_BACKTRACE` asks for it.
    private static func dismissCrashReporter() {
        guard keyword(inVariable: "SWIFT_BACKTRACE") == nil else { return }
        for number in SignalCleanup.crashes {
            var action = sigaction()
            if sigaction(number, nil, &action) == 0, action.sa_flags & SA_SIGINFO != 0 { signal(number, SIG_DFL) }
        }
    }

    /// Opens `/dev/null` on closed standard descriptors, or the next file opened, perhaps the store, would take one.
    /// Input and output are opened in the wrong direction, so that using them fails instead of losing data silently.
    private static func occupyStandardDescriptors() {
        for descriptor in STDIN_FILENO...STDERR_FILENO where fcntl(descriptor, F_GETFD) == -1 {
            let isOccupied: Bool = open("/dev/null", descriptor == STDOUT_FILENO ? O_RDONLY : O_WRONLY) == descriptor
            if !isOccupied { _exit(EXIT_FAILURE) }
        }
    }
}
