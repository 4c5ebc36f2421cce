import Foundation
import Platform
import Primitives
import Store
import TestSupport
import Testing

struct DatabaseTests {
    struct Abandoned: Error {}

    let folder: TemporaryFolder
    var path: Path { Path(folder.path) }

    init() throws { folder = try TemporaryFolder() }

    func create() throws -> Database {
        try Database.open(in: path) { try $0.put(Block("first".bytes), as: [1]) }
    }

    func firstRecord() throws -> String? {
        let database = try #require(try Database.open(in: path))
        return try database.read { try database.record([1])?.text }
    }

    @Test func recordsLast() throws {
        let database = try create()
        try database.write {
            try database.put(Block("second".bytes), as: [1])
            try database.put([], as: [2])
            try database.put([3], as: [3])
            try database.remove([3])
        }
        #expect(try firstRecord() == "second")
        #expect(try database.read { try [database.record([2])?.array, database.record([3])?.array] } == [[], nil])
        #expect(try folder.entries() == ["store.db", "store.mark"])
    }

    @Test func anErrorUndoesTheWrite() throws {
        let database = try create()
        #expect(throws: Abandoned.self) {
            try database.write {
                try database.remove([1])
                throw Abandoned()
            }
        }
        #expect(throws: StoreError.self) { try database.remove([1]) }
        #expect(try firstRecord() == "first")
    }

    @Test func favoredReadersGoOnDuringALargeWrite() throws {
        let database = try create()
        try database.favorReaders()
        let seen = try database.write {
            try database.put(Block([UInt8](repeating: 7, count: 8 << 20)), as: [1])
            return try firstRecord()
        }
        #expect(seen == "first")
    }

    @Test func aDeathInMidWriteIsUndone() async throws {
        _ = try create()
        await #expect(processExitsWith: .signal(SIGKILL)) { [folder = folder.path as String] in
            let database = try #require(try Database.open(in: Path(folder)))
            try database.write {
                // More than SQLite's cache holds, so that pages reach the file.
                try database.put(Block([UInt8](repeating: 7, count: 8 << 20)), as: [1])
                raise(SIGKILL)
            }
        }
        #expect(try folder.entries().contains("store.db-journal"))
        #expect(try firstRecord() == "first")
    }

    @Test func aFailedCreationLeavesNoStore() throws {
        #expect(throws: Abandoned.self) { try Database.open(in: path) { _ in throw Abandoned() } }
        #expect(try Database.open(in: path) == nil)
        _ = try create()
        #expect(try firstRecord() == "first")
    }

    @Test func anEmptyCutOrMissingFileIsDamage() throws {
        _ = try create()
        let whole = try folder.read("store.db")
        for count in [0, 50, 4096, whole.count - 4096, nil] {
            try (path / "store.db").remove()
            if let count { try folder.put("store.db", Array(whole.prefix(count))) }
            let error = #expect(throws: StoreError.self) {
                let database = try create()
                try database.write { try database.put([2], as: [2]) }
            }
            #expect(error?.description.contains("is damaged") == true)
        }
    }

    @Test func aScanGoesRoundABadPageWithoutTheIndex() throws {
        let names = (0..<2000).map { $0.bigEndianBytes(4) }
        let body = { (name: [UInt8]) in "body".bytes + name + [UInt8](repeating: 7, count: 3000) }
        _ = try Database.open(in: path) { database in
            for name in names { try database.put(Block(body(name)), as: name) }
        }
        var whole = try folder.read("store.db")
        let middle = try #require(whole.firstRange(of: body(names[1000]))).lowerBound
        // The third page is the root of the index.
        for page in [2, middle / 4096] {
            whole.replaceSubrange(page * 4096..<(page + 1) * 4096, with: repeatElement(0, count: 4096))
        }
        try folder.put("store.db", whole)
        let database = try create()
        let lost = try database.read { names.filter { (try? database.record($0))?.array != body($0) } }
        #expect(lost == [names[1000]])
    }

    @Test func aScanDoesNotHideLaterChanges() throws {
        let database = try create()
        try database.write {
            try database.scanTable()
            try database.remove([1])
            try database.put([2], as: [2])
            #expect(try [database.record([1])?.array, database.record([2])?.array] == [nil, [2]])
        }
    }

    @Test func aNewerFormatIsRefusedUntouched() throws {
        _ = try create()
        let newer = try folder.read("store.db").flipped(at: 63, mask: 3)
        try folder.put("store.db", newer)
        let database = try create()
        #expect(throws: StoreError.newerFormat(database.file, version: 2)) { try database.read {} }
        #expect(throws: StoreError.newerFormat(database.file, version: 2)) { try database.write {} }
        #expect(try folder.read("store.db") == newer)
    }

    @Test func whatIsRemovedIsOverwrittenInTheFileAndTheJournal() throws {
        let database = try create()
        let marker = "soon gone".bytes
        try database.write { try database.put(Block(Array(repeatElement(marker, count: 2000).joined())), as: [2]) }
        let journal = try database.write {
            try database.remove([2])
            #expect(try folder.read("store.db-journal").firstRange(of: marker) != nil)
            return try FileHandle(forReadingFrom: URL(fileURLWithPath: folder["store.db-journal"]))
        }
        #expect(try journal.readToEnd()?.allSatisfy { $0 == 0 } == true)
        #expect(try folder.read("store.db").firstRange(of: marker) == nil)
    }
}
