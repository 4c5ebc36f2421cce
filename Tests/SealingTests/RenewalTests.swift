import Platform
import Primitives
import Store
import TestSupport
import Testing

@testable import Sealing

/// The privacy lock, and what a reseal leaves of the keys before it.
struct RenewalTests {
    let fixture: Fixture
    let code: SecretBytes
    let expiries = Domain(alwaysOpen: "expiries")
    let items = Domain(ofAlwaysOpenSecrets: "items")

    init() throws {
        fixture = try Fixture()
        let made = try fixture.populate()
        code = try #require(made)
    }

    @discardableResult
    func reseal(as protection: Protection = .samePassphrase(.standard), lock: Bool? = nil) throws -> ProtectedStore {
        let store = try fixture.open()
        _ = try store.reseal(as: protection, privacyLock: lock, with: store.authenticate(passphrase: "one".secret))
        return store
    }

    func note(in store: ProtectedStore) throws -> String? {
        try store.read { snapshot in
            try snapshot.keys(in: .notes, indexedBy: "ann@".bytes).first
                .flatMap { try snapshot.value(in: .notes, key: $0)?.text }
        }
    }

    @Test func theLockShutsDomainsUntilThePassphraseIsGiven() throws {
        #expect(try note(in: reseal(lock: true)) == "Annabelle")
        let store = try fixture.open()
        #expect(store.hasPrivacyLock && store.isPrivacyLocked)
        #expect(throws: SealingError.privacyLocked) { try note(in: store) }
        #expect(throws: SealingError.privacyLocked) { try store.read { try $0.keys(in: .settings) } }
        #expect(throws: SealingError.privacyLocked) { try store.write { try $0.put([1], in: .settings, key: [1]) } }
        #expect(throws: SealingError.wrongPassphrase) { try store.authenticate(passphrase: "two".secret) }
        #expect(store.isPrivacyLocked)
        #expect(try store.check(with: store.authenticate(passphrase: "one".secret)) == [])
        #expect(try note(in: store) == "Annabelle")

        #expect(try reseal().hasPrivacyLock)
        try reseal(lock: false)
        #expect(try note(in: fixture.open()) == "Annabelle")
    }

    @Test func theLockIsNoFlag() throws {
        try reseal(lock: true)
        let store = try fixture.open()
        let root = store.opened.roots.root
        #expect(throws: SealingError.damaged(.catalog)) {
            try store.database.read {
                try Catalog(
                    from: store.database, header: store.opened.header, roots: Roots(root: root, lockableRoot: root)
                )
                .open(.notes, in: store.database)
            }
        }
    }

    @Test func alwaysOpenDomainsCanBePurgedUnderTheLock() throws {
        let before = try fixture.open()
        let authentication = try before.authenticate(passphrase: "one".secret)
        try before.write {
            try $0.put([7], in: expiries, key: [1])
            try $0.seal("item".secret, as: [1], in: items, with: authentication)
        }
        try reseal(lock: true)
        let store = try fixture.open()
        try store.write {
            #expect(try $0.all(in: expiries).map { [UInt8](revealing: $0.value) } == [[7]])
            #expect(try $0.keys(in: items) == [[1]])
            try $0.remove(in: expiries, key: [1])
            try $0.removeSecret([1], in: items)
        }
        #expect(try store.check(with: store.authenticate(passphrase: "one".secret)) == [])
    }

    @Test func theLockSurvivesARecoveryButNotTheDeviceMode() throws {
        try reseal(lock: true)
        try fixture.loseDevice()
        try fixture.recover(with: code)
        #expect(try fixture.open().isPrivacyLocked && fixture.unseal("one") == Fixture.secret)
        #expect(throws: SealingError.noPassphrase) { try reseal(as: .device(newRecoveryCode: false), lock: true) }
        try reseal(as: .device(newRecoveryCode: false))
        #expect(try note(in: fixture.open()) == "Annabelle")
    }

    @Test(arguments: [false, true])
    func theKeysOfAnOldCopyOpenNoLaterRecord(lock: Bool) throws {
        let old = try fixture.open()
        let key = try old.read { try #require(try $0.catalog.keyAndDigest(of: .notes)).key }
        let records = try SealedRecords(of: .notes, in: old.database, masterKey: key)
        let names = try [records.id(.manifest), records.id(.row, Fixture.fingerprint)]
        let bodies = try old.database.read { try names.compactMap(old.database.record).map { [UInt8](revealing: $0) } }
        #expect(bodies.count == 2)

        let new = try reseal(lock: lock)
        #expect(try new.read { try $0.catalog.keyAndDigest(of: .notes)?.key.recordKey } != key.recordKey)
        let file = try fixture.folder.read("store/store.db")
        for remnant in names + bodies.map({ Array($0.suffix(16)) }) { #expect(!file.contains(remnant)) }
        #expect(try new.check() == [])
    }

    @Test func aResealKeepsEveryRowAndItsTerms() throws {
        let numbers = (0..<300).map { $0.bigEndianBytes(2) }
        try fixture.open().write {
            for key in numbers { try $0.put(key, in: .settings, key: key, indexedBy: [key, [key[1] % 3]]) }
        }
        let store = try reseal()
        try store.write { transaction in
            for key in numbers { #expect(try transaction.keys(in: .settings, indexedBy: key) == [key]) }
            #expect(try transaction.all(in: .settings).map { [UInt8](revealing: $0.value) } == numbers)
            try transaction.remove(in: .settings, key: [0, 0])
            let third = numbers.dropFirst().filter { $0[1] % 3 == 0 }
            #expect(try transaction.keys(in: .settings, indexedBy: [0]) == third)
        }
        #expect(try store.check() == [])
    }

    @Test func aDamagedRowStopsAResealButNotARecovery() throws {
        let store = try fixture.open()
        let key = try store.read { try #require(try $0.catalog.keyAndDigest(of: .notes)).key }
        let name = try SealedRecords(of: .notes, in: store.database, masterKey: key).id(.row, Fixture.fingerprint)
        try store.database.write { try store.database.remove(name) }
        let hurt = Part.row(.notes, key: Fixture.fingerprint)
        #expect(throws: SealingError.damaged(hurt)) { try reseal() }
        #expect(try fixture.recover(with: code).lost == [hurt])
        #expect(try fixture.unseal("one") == Fixture.secret)
        #expect(try fixture.open().check() == [])
        #expect(try fixture.open().read { try $0.catalog.keyAndDigest(of: .notes)?.key.recordKey } != key.recordKey)
    }

    @Test func anAuthenticationIsGoodOnlyForTheHeaderThatItChecked() throws {
        let (store, writer) = (try fixture.open(), try fixture.open())
        let authentication = try store.authenticate(passphrase: "one".secret)
        var header = writer.opened.header
        header.recovery = try Recovery(of: writer.opened.roots.root, to: RecoveryCode().key().publicKey)
        try writer.database.write {
            try writer.refresh().save(to: writer.database, header: header)
            try header.save(to: writer.database)
        }
        #expect(throws: SealingError.resealedMeanwhile) { try store.reseal(as: .usual, with: authentication) }
        #expect(throws: SealingError.resealedMeanwhile) {
            try store.write { try $0.seal(Fixture.secret, as: [1], with: authentication) }
        }
        #expect(throws: SealingError.damaged(.protection)) { try store.authenticate(passphrase: "one".secret) }
    }

    @Test func aResetOverwritesWhatItRemovesAndNothingElse() throws {
        let files = try [fixture.open().databaseFile, fixture.open().deviceSecretFile].map { try File(path: $0.text) }
        try fixture.folder.put("device/other.secret", [1])
        try ProtectedStore.reset(fixture.home)
        #expect(try fixture.files() == ["device/other.secret": [1]])
        #expect(try ProtectedStore.open(fixture.home) == nil)
        for file in files {
            let remains = try #require(try file.readSecret(limit: 1 << 20))
            #expect(!remains.isEmpty && remains.isAllZeros)
        }
    }
}
