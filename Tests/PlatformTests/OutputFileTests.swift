import Glibc
import Primitives
import TestSupport
import Testing

@testable import Platform

/// Most tests run with an unnamed file and with the temporary name that stands in for one.
@Suite struct OutputFileTests {
    let folder: TemporaryFolder

    init() throws { folder = try TemporaryFolder() }

    func output(_ path: String, replacing: Bool = false, unnamed: Bool = true) throws -> OutputFile {
        let file = try OutputFile(path: path, replacing: replacing, isPrivate: true, prefersUnnamed: unnamed)
        try file.write(text: "new")
        return file
    }

    func failure(_ body: () throws -> Any) -> Int32? { #expect(throws: SystemError.self) { try body() }?.code }

    @Test(arguments: [true, false], [true, false])
    func appearsOnlyAtCommit(unnamed: Bool, replacing: Bool) throws {
        let file = try output(folder["a"], replacing: replacing, unnamed: unnamed)
        try file.finish()
        #expect(file.isAtomic)
        #expect(try !folder.entries().contains("a"))
        try file.commit(durably: true)
        #expect(try folder.entries() == ["a"])
        #expect(try folder.read("a").text == "new")
        #expect(try File(path: folder["a"]).status().st_mode & 0o777 == 0o600)
    }

    @Test(arguments: [true, false])
    func droppingItLeavesTheOldFile(unnamed: Bool) throws {
        try output(folder.put("a", "old".bytes), replacing: true, unnamed: unnamed).finish()
        #expect(try folder.entries() == ["a"])
        #expect(try folder.read("a").text == "old")
    }

    @Test(arguments: [true, false])
    func aTakenNameIsRefusedEarlyAndLate(unnamed: Bool) throws {
        let file = try output(folder["a"], unnamed: unnamed)
        try folder.put("a", "old".bytes)
        #expect(failure { try file.commit() } == EEXIST)
        #expect(failure { try output(folder["a"], unnamed: unnamed) } == EEXIST)
        #expect(try folder.entries() == ["a"])
        #expect(try folder.read("a").text == "old")
    }

    @Test(arguments: [true, false], [true, false])
    func replacingThroughALinkKeepsTheLink(unnamed: Bool, dangles: Bool) throws {
        mkdir(folder["sub"], 0o700)
        if !dangles { try folder.put("sub/a", "old".bytes) }
        symlink("sub/a", folder["link"])
        #expect(failure { try output(folder["link"]) } == EEXIST)
        try output(folder["link"], replacing: true, unnamed: unnamed).commit()
        #expect(try linkTarget(of: folder["link"]) == "sub/a")
        #expect(try folder.read("sub/a").text == "new")
    }

    @Test func impossiblePathsFailAtOnce() {
        symlink("loop", folder["loop"])
        #expect(failure { try output(folder.path, replacing: true) } == EISDIR)
        #expect(failure { try output(folder["missing/a"]) } == ENOENT)
        #expect(failure { try output(folder["missing/"]) } == ENOENT)
        #expect(failure { try output("") } == ENOENT)
        #expect(failure { try output(folder["loop"], replacing: true) } == ELOOP)
    }

    @Test(arguments: [true, false])
    func aFIFOIsWrittenInPlace(replacing: Bool) throws {
        mkfifo(folder["fifo"], 0o600)
        let reader = try File(path: folder["fifo"], flags: O_RDWR)
        let file = try output(folder["fifo"], replacing: replacing)
        try file.commit()
        #expect(!file.isAtomic)
        #expect(try FileSource(reader).next()?.text == "new")
    }

    @Test func anInheritedDescriptorKeepsItsPositionAndOurOwnIsRefused() throws {
        let log = try File(path: folder.put("log", "old ".bytes), flags: O_WRONLY | O_APPEND)
        symlink("/dev/fd/\(log.descriptor)", folder["link"])
        #expect(failure { try output(folder["link"], replacing: true) } == EBADF)
        _ = fcntl(log.descriptor, F_SETFD, 0)
        try output(folder["link"]).commit()
        #expect(try folder.read("log").text == "old new")
        extendLifetime(log)
    }
}
