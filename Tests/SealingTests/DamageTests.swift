import CSQLite
import Platform
import Primitives
import Store
import TestSupport
import Testing

@testable import Sealing

struct DamageTests {
    let fixture: Fixture

    /// Each record of a populated store is one of these.
    static let parts: [Part] = [
        .header, .catalog, .manifest(.notes), .rowList(.notes), .index(.notes), .row(.notes, key: Fixture.fingerprint),
        .manifest(.secretKeys), .rowList(.secretKeys), .row(.secretKeys, key: Fixture.fingerprint),
    ]

    init() throws {
        fixture = try Fixture()
        try fixture.populate()
    }

    /// The records, read behind the product's back.
    func records() throws -> [[UInt8]: [UInt8]] {
        var (handle, statement): (OpaquePointer?, OpaquePointer?) = (nil, nil)
        try #require(sqlite3_open(fixture.folder["store/store.db"], &handle) == SQLITE_OK)
        defer { sqlite3_close(handle) }
        sqlite3_prepare_v2(handle, "SELECT name, body FROM records", -1, &statement, nil)
        defer { sqlite3_finalize(statement) }
        func column(_ index: Int32) -> [UInt8] {
            let start = sqlite3_column_blob(statement, index)
            return Array(UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(statement, index))))
        }
        var records: [[UInt8]: [UInt8]] = [:]
        while sqlite3_step(statement) == SQLITE_ROW { records[column(0)] = column(1) }
        return records
    }

    func set(_ name: [UInt8], to body: [UInt8]?) throws {
        let database = try #require(try Database.open(in: fixture.home.storeFolder))
        try database.write {
            if let body { try database.put(Block(body), as: name) } else { try database.remove(name) }
        }
    }

    /// Uses every record as commands would.
    func useEverything() throws {
        #expect(try fixture.unseal("one") == Fixture.secret)
        let keys = try fixture.open().read { try $0.keys(in: .notes, indexedBy: "ann@".bytes) }
        #expect(keys == [Fixture.fingerprint])
        #expect(try fixture.open().read { try $0.all(in: .notes).map(\.value.text) } == ["Annabelle"])
    }

    /// The parts that are named when each record in turn is replaced. Use and `check` must name the same one.
    func partsNamed(replacing replacement: ([UInt8], [UInt8]) -> [UInt8]?) throws -> [String] {
        try records().map { name, body in
            try set(name, to: replacement(name, body))
            let error = #expect(throws: SealingError.self) { try useEverything() }
            if let found = try? fixture.open().check() { #expect(found.map(SealingError.damaged) == [error]) }
            try set(name, to: body)
            return error?.description ?? ""
        }.sorted()
    }

    func messages(_ parts: [Part]) -> [String] { parts.map { SealingError.damaged($0).description }.sorted() }

    @Test func aMissingRecordIsNamed() throws {
        #expect(try partsNamed { _, _ in nil } == messages(Self.parts))
    }

    @Test(arguments: [0, 0.5, 1])
    func aChangedRecordIsNamed(position: Double) throws {
        #expect(try partsNamed { $1.flipped(at: Int(Double($1.count - 1) * position)) } == messages(Self.parts))
    }

    @Test func aRecordCutShortIsNamed() throws {
        #expect(try partsNamed { $1.suffix(16) } == messages(Self.parts))
    }

    @Test func aRecordRolledBackAloneIsRefused() throws {
        let old = try records()
        let store = try fixture.open()
        let authentication = try store.authenticate(passphrase: "one".secret)
        try store.write {
            try $0.seal(Fixture.secret, as: Fixture.fingerprint, with: authentication)
            try $0.put("Annabelle".bytes, in: .notes, key: Fixture.fingerprint, indexedBy: ["ann@".bytes])
        }
        let changed = try records().filter { old[$0.key] != $0.value }
        #expect(changed.count == Self.parts.count - 1)
        for (name, body) in changed {
            try set(name, to: old[name])
            #expect(throws: SealingError.self) { try useEverything() }
            try set(name, to: body)
        }
        try useEverything()
    }

    @Test func aHeaderForgedWithItsChecksumIsRefused() throws {
        let store = try fixture.open()
        var header = store.opened.header
        header.recovery = try Recovery(of: Random.secret(32), to: RecoveryCode().key().publicKey)
        try store.database.write { try header.save(to: store.database) }
        #expect(throws: SealingError.damaged(.catalog)) { try fixture.open() }
        #expect(throws: SealingError.damaged(.catalog)) { try store.write { _ in } }
    }

    @Test func aChangedByteOfTheFileIsAnErrorOrHarmless() throws {
        let whole = try fixture.folder.read("store/store.db")
        var random = SeededRandom(seed: 2)
        let used = whole.indices.filter { whole[$0] != 0 }
        var refusals = 0
        for index in used.prefix(100) + used.shuffled(using: &random).prefix(100) {
            try fixture.folder.put("store/store.db", whole.flipped(at: index, mask: 4))
            do { try useEverything() } catch is SealingError, is StoreError { refusals += 1 }
        }
        #expect(refusals > 100)
    }

    @Test func aStrayRecordIsReported() throws {
        try set([1], to: [2])
        #expect(try fixture.open().check() == [.strayRecords(1)])
    }

    @Test func aDamagedRowCanBeRemoved() throws {
        let small = try records().filter { $0.value.count == 12 + "Annabelle".count + 16 }
        try set(#require(small.keys.first), to: [])
        try fixture.open().write { try $0.remove(in: .notes, key: Fixture.fingerprint) }
        #expect(try fixture.open().check() == [])
    }

    @Test func aChangedOrMissingDeviceSecretIsNamed() throws {
        let file = try fixture.open().deviceSecretFile
        try file.write(contents(of: file.text).flipped(at: 0))
        #expect(throws: SealingError.damaged(.deviceSecret(file))) { try fixture.open() }
        try fixture.loseDevice()
        #expect(throws: SealingError.deviceSecretMissing(file)) { try ProtectedStore.openOrCreate(fixture.home) }
    }
}
