import Glibc
import Primitives
import TestSupport
import Testing

@testable import Platform

@Suite struct FileStreamTests {
    let folder: TemporaryFolder

    init() throws { folder = try TemporaryFolder() }

    @Test(arguments: [50, 5000, 300_000])
    func piecesOfAnySizeSurviveANonBlockingPipe(largest: Int) throws {
        var random = SeededRandom(seed: 1)
        let bytes = random.bytes(4096).repeated(largest > 50 ? 800 : 50)
        let reader = try {
            let (reader, writer) = try makePipe()
            for end in [reader, writer] { _ = fcntl(end.descriptor, F_SETFL, O_NONBLOCK) }
            let hasStarted = Worker.start {
                let sink = FileSink(writer)
                try? ChoppedSource(bytes, largest: largest).copy(to: sink)
                try? sink.finish()
            }
            try #require(hasStarted)
            return reader
        }()
        #expect(try FileSource(reader).collect(limit: .max)?.constantTimeEquals(bytes) == true)
    }

    @Test func aSourceDoesNotWaitToFillABlock() throws {
        let pty = try PseudoTerminal()
        let source = try FileSource(pty.terminal)
        try pty.type("hello\n\u{4}more\n")
        #expect(source.size == nil)
        #expect(try source.next()?.text == "hello\n")
        #expect(try source.next() == nil)
        #expect(try source.next() == nil)
    }

    @Test func sizeIsWhatIsLeftToRead() throws {
        let file = try File(path: folder.put("a", "0123456789".bytes))
        lseek(file.descriptor, 4, SEEK_SET)
        #expect(try FileSource(file).size == 6)
    }

    @Test func aFolderIsNamedAsOne() {
        let error = #expect(throws: SystemError.self) { try FileSource(path: folder.path) }
        #expect(error?.description == "cannot read \(folder.path): is a directory")
    }

    @Test func aSinkHoldsSmallWritesBack() throws {
        let sink = FileSink(try File(path: folder["a"], flags: O_WRONLY | O_CREAT))
        try sink.write(text: "x")
        #expect(try folder.read("a").isEmpty)
        try sink.write(bytes: [UInt8](repeating: 0, count: 65535))
        #expect(try folder.read("a").count == 65536)
    }

    @Test func identityFollowsLinksAndIgnoresDevices() throws {
        let identity = try #require(try File(path: folder.put("a", [1])).identity)
        link(folder["a"], folder["hard"])
        symlink("a", folder["soft"])
        #expect(FileIdentity(path: folder["hard"]) == identity)
        #expect(try OutputFile(path: folder["soft"], replacing: true, isPrivate: true).identity == identity)
        #expect(try FileIdentity(path: folder.put("b", [1])) != identity)
        #expect(FileIdentity(path: "/dev/null") == nil)
    }

    @Test func anAnonymousFileHasNoName() throws {
        let file = try File.anonymous(in: folder.path)
        try file.write("scratch".bytes)
        try file.rewind()
        #expect(try FileSource(file).next()?.text == "scratch")
        #expect(try file.status().st_mode & 0o777 == 0o600)
        #expect(try folder.entries().isEmpty)
        #expect(throws: SystemError.self) { try File.anonymous(in: folder["missing"]) }
    }
}

extension [UInt8] {
    func repeated(_ times: Int) -> [UInt8] { (0..<times).reduce(into: []) { $0 += self + [UInt8($1 % 256)] } }
}
