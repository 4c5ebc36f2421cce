import Glibc
import TestSupport
import Testing

@testable import Platform

@Suite struct SystemTextTests {
    /// It is "é" in Latin-1.
    private static let latin: [CChar] = [CChar(truncatingIfNeeded: 0xE9), 0]

    @Test func aLinkIsReadExactlyOrRefused() throws {
        let folder = try TemporaryFolder()
        #expect(symlink("é\u{FFFD}", folder["good"]) == 0 && symlink(Self.latin, folder["bad"]) == 0)
        #expect(try linkTarget(of: folder["good"]) == "é\u{FFFD}")
        #expect(try linkTarget(of: folder.path) == nil)
        #expect(#expect(throws: SystemError.self) { try linkTarget(of: folder["bad"]) }?.isNotUTF8 == true)
    }

    @Test func aVariableIsRefusedButPassedOn() async {
        await #expect(processExitsWith: .success) {
            setenv("NAME", SystemTextTests.latin, 1)
            #expect(#expect(throws: SystemError.self) { try ThisProcess.variable("NAME") }?.isNotUTF8 == true)
            let printed = try Subprocess("printenv", ["NAME"]).finish().output
            #expect(printed == [0xE9, 0x0A])
        }
    }

    @Test func anEntryIsCountedAndRemovedButNotNamed() async throws {
        let parent = try TemporaryFolder()
        await #expect(processExitsWith: .success) { [path = parent.path as String] in
            try ScratchFolder.with(in: Path(path)) { scratch in
                let inner = try File(path: scratch.path.text)
                #expect(mkdirat(inner.descriptor, SystemTextTests.latin, 0o700) == 0)
                #expect(try scratch.path.entries() == [] && scratch.path.entryCount() == 1)
            }
        }
        #expect(try parent.entries() == [])
    }

    @Test func anEarlyExitRemovesAScratchFolderAndFollowsNoLink() async throws {
        let parent = try TemporaryFolder()
        _ = try parent.put("kept", [1])
        await #expect(processExitsWith: .exitCode(7)) { [path = parent.path as String] in
            try ScratchFolder.with(in: Path(path)) { scratch in
                try (scratch.path / "a/b").makePrivateFolder()
                for number in 0..<100 { #expect(symlink(path, (scratch.path / "a/b/\(number)").text) == 0) }
                ThisProcess.exit(7)
            }
        }
        #expect(try parent.entries() == ["kept"])
    }
}
