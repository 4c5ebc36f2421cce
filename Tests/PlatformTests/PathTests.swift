import Foundation
import Platform
import TestSupport
import Testing

struct PathTests {
    let folder: TemporaryFolder

    init() throws { folder = try TemporaryFolder() }

    @Test(arguments: [("/a/b", "/a"), ("/a/b/", "/a"), ("/a", "/"), ("/", "/"), ("a", "."), ("a/b", "a"), ("", ".")])
    func parent(path: String, parent: String) {
        #expect(Path(path).parent == Path(parent))
    }

    @Test func foldersAndFilesArePrivate() throws {
        let inner = Path(folder.path) / "a" / "b"
        #expect(try !inner.exists())
        try inner.makePrivateFolder()
        try inner.makePrivateFolder()
        try (inner / "file").write("old".bytes)
        try (inner / "file").write("new".bytes)
        #expect(try inner.entries() == ["file"])
        #expect(try folder.read("a/b/file") == "new".bytes)
        let modes = try folder.entries().map {
            try FileManager.default.attributesOfItem(atPath: folder[$0])[.posixPermissions] as? Int
        }
        #expect(modes == [0o700, 0o700, 0o600])
    }

    @Test func aFailedWriteLeavesNoDraft() throws {
        try Path(folder["taken"]).makePrivateFolder()
        #expect(throws: SystemError.self) { try Path(folder["taken"]).write("text".bytes) }
        #expect(try folder.entries() == ["taken"])
    }

    @Test func removalOverwritesFirst() throws {
        let file = Path(try folder.put("file", [UInt8](repeating: 7, count: 300_000)))
        #expect(link(file.text, folder["witness"]) == 0)
        try file.overwriteAndRemove()
        try file.overwriteAndRemove()
        try file.remove()
        #expect(try folder.entries() == ["witness"])
        #expect(try folder.read("witness") == [UInt8](repeating: 0, count: 300_000))
    }

    @Test func aLockExcludesOthersUntilItEnds() throws {
        let rival = try File(path: folder.path)
        #expect(try Path(folder.path).withLock { flock(rival.descriptor, LOCK_EX | LOCK_NB) } == -1)
        #expect(flock(rival.descriptor, LOCK_EX | LOCK_NB) == 0)
    }
}
