import Platform
import Primitives
import Sealing
import TestSupport
import Testing

@testable import Keyring
@testable import Vault

@Suite struct VaultTests {
    private static let chunk = 256 << 10
    private static let noon = Time(seconds: 1_800_000_000)

    private let fixture: Fixture

    init() throws { fixture = try Fixture() }

    /// As a new process would see it, some seconds after noon.
    private func vault(at seconds: Int = 0) -> Vault { Vault(fixture.reopened().session) { Self.noon + seconds } }

    private func keys(in domain: Domain) throws -> [[UInt8]] {
        try #require(try fixture.reopened().read { try $0.keys(in: domain) })
    }

    @Test(arguments: [0, 1, chunk - 1, chunk, chunk + 1, 20 * chunk + 7])
    func contentsComeBack(size: Int) throws {
        let bytes = Random.bytes(size)
        try vault().put("note", from: ChoppedSource(bytes, largest: 100_000), lifetime: nil)
        #expect(try vault().bytes("note") == bytes)
        #expect(try vault().items() == [VaultItem(name: "note", size: size, created: Self.noon, expires: nil)])
        try vault().delete("note")
        #expect(try keys(in: .vaultItems) + keys(in: .vaultChunks) == [])
    }

    @Test func anItemEndsAtItsOwnExpiry() throws {
        for (name, lifetime) in [("hour", 3600), ("day", 86_400), ("ever", nil)] { try vault().note(name, lifetime) }
        #expect(try vault(at: 3599).items().map(\.name) == ["day", "ever", "hour"])
        #expect(try vault(at: 3599).purge() == 0)
        #expect(try vault(at: 3600).items().map(\.name) == ["day", "ever"])
        #expect(throws: VaultError.noSuchItem("hour")) { try vault(at: 3600).bytes("hour") }
        #expect(throws: VaultError.noSuchItem("hour")) { try vault(at: 3600).delete("hour") }
        #expect(try vault(at: 86_400).purge() == 2)
        #expect(try vault().items().map(\.name) == ["ever"])
        #expect(try keys(in: .vaultChunks).count == 1)
    }

    @Test func aNameIsTakenUntilItIsReplacedOrExpires() throws {
        try vault().note("name", 10)
        #expect(throws: VaultError.nameTaken("name")) { try vault(at: 9).note("name") }
        try vault(at: 10).note("name")
        try vault().put("name", from: MemorySource([7]), lifetime: nil, replacing: true)
        #expect(try vault().bytes("name") == [7])
        #expect(try keys(in: .vaultChunks).count == 1)
    }

    @Test func givenTimesAreKeptOrRefused() throws {
        func put(_ created: Int, _ expires: Int) throws {
            try vault().put(
                "old", from: MemorySource([1]), created: Time(seconds: created), expires: Time(seconds: expires))
        }
        #expect(throws: VaultError.timeOutOfRange) { try put(-1, 5) }
        #expect(throws: VaultError.timeOutOfRange) { try put(5, .max) }
        #expect(throws: VaultError.timeOutOfRange) { try vault().note("long", .max) }
        try put(5, 1 << 35)
        #expect(try vault().items().map { [$0.created.seconds, $0.expires?.seconds] } == [[5, 1 << 35]])
    }

    @Test func aRefusedItemCreatesNoStore() throws {
        final class Endless: Source {
            let block = Block(Random.bytes(VaultTests.chunk))
            func next() -> Block? { block }
        }
        #expect(throws: VaultError.tooLarge) { try vault().put("big", from: Endless(), lifetime: nil) }
        for name in ["", "a\nb", "a\u{202E}b", String(repeating: "é", count: 128)] {
            #expect(throws: VaultError.badName(name)) { try vault().note(name) }
        }
        #expect(try vault().items() == [] && vault().purge() == 0)
        #expect(try fixture.folder.entries() == [])
    }

    @Test func theFirstPutAfterAResealReplacesTheVaultKey() throws {
        let longLived = vault()
        try longLived.note("before", 60)
        #expect(try longLived.contains("before"))
        let old = try keys(in: .vaultKey)
        let store = try #require(try fixture.reopened().session.store())
        _ = try store.reseal(as: .device(newRecoveryCode: false), with: store.authenticate(passphrase: nil))
        #expect(try vault().bytes("before") == "before".bytes)
        #expect(throws: SealingError.resealedMeanwhile) { try longLived.note("stale") }

        try vault().note("after")
        #expect(try keys(in: .vaultKey).count == 1 && keys(in: .vaultKey) != old)
        for name in ["before", "after"] { #expect(try vault().bytes(name) == name.bytes) }
        #expect(try vault(at: 60).purge() == 1)
    }

    // The tests below act with the device secret, which opens the rows, but without the passphrase.

    @Test func theRowsShowNeitherNameNorContents() throws {
        try vault().note("payroll")
        for domain in [Domain.vaultItems, .vaultChunks] {
            let rows = try #require(try fixture.keyring.read { try $0.all(in: domain) })
            #expect(rows.count == 1 && !(rows[0].key + rows[0].value).contains("payroll".bytes))
        }
    }

    @Test func anExpiryCannotBeLifted() throws {
        try vault().note("brief", 10)
        let row = try #require(try fixture.keyring.read { try $0.vaultRows().first })
        try fixture.keyring.write { try $0.put(Fields.join([[], row.sealedLabel]), in: .vaultItems, key: row.id) }
        #expect(throws: SealingError.damaged(.row(.vaultItems, key: row.id))) { try vault(at: 20).items() }
    }

    @Test(arguments: [true, false])
    func aMovedOrMissingChunkIsDamageThatCanBeDeleted(isMoved: Bool) throws {
        try vault().put("file", from: MemorySource(Random.bytes(2 * Self.chunk)), lifetime: nil)
        let chunks = try keys(in: .vaultChunks)
        #expect(try vault().check() == [])
        try fixture.keyring.write { transaction in
            guard isMoved else { return try transaction.remove(in: .vaultChunks, key: chunks[1]) }
            let first = try #require(try transaction.value(in: .vaultChunks, key: chunks[0]))
            try transaction.put(first, in: .vaultChunks, key: chunks[1], indexedBy: [Array(chunks[1].prefix(16))])
        }
        #expect(throws: SealingError.damaged(.row(.vaultChunks, key: chunks[1]))) { try vault().open("file") }
        #expect(try vault().check() == [.row(.vaultChunks, key: chunks[1])])
        try vault().delete("file")
        #expect(try keys(in: .vaultChunks) == [])
    }

    @Test func aDamagedItemDoesNotShieldOthersFromAPurge() throws {
        try vault().note("brief", 10)
        try fixture.keyring.write { try $0.put([1], in: .vaultItems, key: [0], indexedBy: ["expires".bytes]) }
        #expect(throws: SealingError.damaged(.row(.vaultItems, key: [0]))) { try vault(at: 10).purge() }
        #expect(try keys(in: .vaultItems) == [[0]])
    }
}

extension Vault {
    /// Puts an item that holds its own name.
    fileprivate func note(_ name: String, _ lifetime: Int? = nil) throws {
        try put(name, from: MemorySource(name.bytes), lifetime: lifetime)
    }

    fileprivate func bytes(_ name: String) throws -> [UInt8]? { try open(name).contents.collect(limit: .max)?.array }
}
