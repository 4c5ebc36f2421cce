import Glibc
import Primitives
import TestSupport
import Testing

@testable import Platform

/// Each of these changes the whole process, so it runs in a child.
@Suite struct ProcessTests {
    @Test(arguments: [SIGINT, SIGTERM, SIGHUP])
    func aSignalRemovesTemporaryNamesAndRestoresEcho(number: Int32) async throws {
        let (folder, pty) = (try TemporaryFolder(), try PseudoTerminal())
        let device = try #require(try linkTarget(of: "/proc/self/fd/\(pty.terminal.descriptor)"))
        await #expect(processExitsWith: .signal(number)) {
            [path = folder["a"] as String, device = device as String, number = number as Int32] in
            signal(number, SIG_DFL)
            let file = try OutputFile(path: path, replacing: false, isPrivate: true, prefersUnnamed: false)
            _ = try File(path: device, flags: O_RDWR).withoutEcho { deliver(number) }
            try file.commit()
        }
        #expect(try folder.entries().isEmpty)
        #expect(pty.echoes)
    }

    @Test func anIgnoredSignalStaysIgnoredAndExitCleansUp() async throws {
        let folder = try TemporaryFolder()
        await #expect(processExitsWith: .exitCode(7)) { [path = folder["a"] as String] in
            signal(SIGHUP, SIG_IGN)
            let file = try OutputFile(path: path, replacing: false, isPrivate: true, prefersUnnamed: false)
            deliver(SIGHUP)
            withExtendedLifetime(file) { ThisProcess.exit(7) }
        }
        #expect(try folder.entries().isEmpty)
    }

    @Test func hardeningTurnsSignalsIntoErrors() async {
        await #expect(processExitsWith: .success) {
            ThisProcess.harden()
            #expect(try ThisProcess.executablePath().first == "/")

            let writer = try makePipe().writer
            #expect(#expect(throws: SystemError.self) { try writer.write([1]) }?.isClosedPipe == true)

            let folder = try TemporaryFolder()
            umask(0o027)
            try OutputFile(path: folder["shared"], replacing: false, isPrivate: false).commit()
            #expect(try File(path: folder["shared"]).status().st_mode & 0o777 == 0o640)

            setrlimit(__rlimit_resource_t(RLIMIT_FSIZE.rawValue), [rlimit(rlim_cur: 2, rlim_max: 2)])
            let large = try OutputFile(path: folder["large"], replacing: false, isPrivate: true)
            try large.write(text: "too much")
            #expect(#expect(throws: SystemError.self) { try large.commit() }?.isOutOfSpace == true)
            #expect(try folder.entries() == ["shared"])
        }
    }
}

/// The test runner's threads block signals.
private func deliver(_ number: Int32) {
    var none = sigset_t()
    pthread_sigmask(SIG_SETMASK, &none, nil)
    raise(number)
}
