import Foundation
import Platform
import Primitives
import Sealing
import TestSupport
import Testing

struct ModeTests {
    let fixture: Fixture
    let second = Protection.standard(passphrase: "two".secret, newRecoveryCode: false).cheap

    init() throws { fixture = try Fixture() }

    @discardableResult
    func reseal(as protection: Protection, passphrase: String = "one") throws -> Resealed {
        let store = try fixture.open()
        return try store.reseal(as: protection, with: store.authenticate(passphrase: passphrase.secret))
    }

    func recover(with code: SecretBytes?) throws {
        try fixture.recover(with: #require(code), as: second)
    }

    @Test func theFirstModeComesWithTheFirstSecretOrNotAtAll() throws {
        let store = try ProtectedStore.openOrCreate(fixture.home)
        #expect(throws: Abandoned.self) { try store.write(settingUp: .usual) { _, _ in throw Abandoned() } }
        #expect(throws: SealingError.emptyPassphrase) { try fixture.populate(.high(passphrase: "".secret)) }
        #expect(throws: SealingError.noMode) { try store.authenticate(passphrase: nil) }
        #expect(store.mode == nil)
        try fixture.populate()
        #expect(try fixture.open().mode == .standard)
    }

    @Test func aStoreComesWithItsFirstChangeOrNotAtAll() throws {
        #expect(throws: Abandoned.self) { try ProtectedStore.create(fixture.home) { _ in throw Abandoned() } }
        #expect(throws: Abandoned.self) {
            try ProtectedStore.create(fixture.home, as: .usual) { _, _ in throw Abandoned() }
        }
        #expect(try fixture.files() == [:])
        let first = try ProtectedStore.create(fixture.home, as: .usual) {
            try $0.seal(Fixture.secret, as: Fixture.fingerprint, with: $1)
        }
        #expect(try ProtectedStore.create(fixture.home) { _ in 1 } == nil)
        try recover(with: first?.recoveryCode)
        #expect(try fixture.unseal("two").array == Fixture.secret.array)
    }

    @Test func onlyThePassphraseOpensSecrets() throws {
        try fixture.populate(.standard(passphrase: "one".secret, newRecoveryCode: false))
        #expect(try fixture.unseal("one") == Fixture.secret)
        #expect(throws: SealingError.wrongPassphrase) { try fixture.unseal("two") }
        #expect(throws: SealingError.passphraseNeeded) { try fixture.unseal(nil) }
    }

    @Test func theDeviceModeNeedsNoPassphrase() throws {
        #expect(try fixture.populate(.device(newRecoveryCode: false)) == nil)
        #expect(try fixture.unseal(nil) == Fixture.secret)
        try fixture.open().write { try $0.removeSecret(Fixture.fingerprint) }
        #expect(try fixture.open().read { try $0.keys(in: .secretKeys).isEmpty })
        #expect(throws: SealingError.noSuchSecret(Fixture.fingerprint)) { try fixture.unseal(nil) }
    }

    @Test func aResealKeepsEverythingAndRetiresTheOldKeys() throws {
        let code = try fixture.populate()
        let (store, items) = (try fixture.open(), Domain(ofSecrets: "items"))
        let (old, oldDevice) = (try store.authenticate(passphrase: "one".secret), store.deviceSecretFile)
        try store.write { try $0.seal("item".secret, as: [1], in: items, with: old) }
        let new = try reseal(as: second).authentication

        #expect(try fixture.unseal("two") == Fixture.secret)
        #expect(try store.read { try $0.unseal([1], in: items, with: new) } == "item".secret)
        #expect(try store.check(with: new) == [])
        #expect(throws: SealingError.wrongPassphrase) { try fixture.unseal("one") }
        #expect(throws: SealingError.resealedMeanwhile) {
            try store.write { try $0.seal("".secret, as: [], with: old) }
        }
        #expect(try !oldDevice.exists() && fixture.home.deviceFolder.entries().count == 1)
        try recover(with: code)
    }

    @Test func aResealThatFailsChangesNothing() throws {
        try fixture.populate()
        let store = try fixture.open()
        let authentication = try store.authenticate(passphrase: "one".secret)
        let before = try fixture.folder.read("store/store.db")
        try fixture.home.deviceFolder.move(to: Path(fixture.folder["aside"]))
        try fixture.folder.put("device", [])
        #expect(throws: SystemError.self) { try store.reseal(as: second, with: authentication) }
        #expect(try fixture.folder.read("store/store.db") == before)
        #expect(try store.check(with: authentication) == [])
    }

    @Test func aRetiredDeviceSecretThatOutlivedItsResealGoesWithTheNextWrite() throws {
        try fixture.populate()
        let file = try fixture.open().deviceSecretFile
        let secret = try contents(of: file.text)
        try reseal(as: second)
        try file.write(secret)
        try fixture.open().write { try $0.put([1], in: .notes, key: [1]) }
        #expect(try !file.exists())
    }

    @Test func theRecoveryCodeNeedsOnlyTheStore() throws {
        let code = try fixture.populate()
        try fixture.loseDevice()
        #expect(throws: SealingError.wrongRecoveryCode) { try recover(with: String(repeating: "0", count: 28).secret) }
        try recover(with: code)
        #expect(try fixture.unseal("two") == Fixture.secret)
        #expect(try fixture.open().read { try $0.value(in: .notes, key: Fixture.fingerprint)?.text } == "Annabelle")
    }

    @Test func aNewCodeEndsTheOldOne() throws {
        let old = try fixture.populate()
        let new = try reseal(as: .device(newRecoveryCode: true)).recoveryCode
        #expect(throws: SealingError.wrongRecoveryCode) { try recover(with: old) }
        try recover(with: new)
        #expect(try fixture.unseal("two") == Fixture.secret)
    }

    @Test func theHighModeHasNoCode() throws {
        let code = try fixture.populate()
        try reseal(as: .high(passphrase: "one".secret).cheap)
        #expect(try fixture.open().mode == .high && !fixture.open().hasRecoveryCode)
        #expect(throws: SealingError.noRecoveryCode) { try recover(with: code) }
        #expect(try fixture.unseal("one") == Fixture.secret)
    }

    @Test func aLateSetUpMustAgreeWithTheFirst() throws {
        try fixture.populate()
        #expect(throws: SealingError.wrongPassphrase) { try fixture.populate(second) }
        #expect(throws: SealingError.modeAlreadyChosen(.standard)) {
            try fixture.populate(.device(newRecoveryCode: false))
        }
    }

    @Test func rivalsSetUpOneStoreWithOneCode() throws {
        let outcomes = Locked<[Result<SecretBytes?, any Error>]>([])
        let (home, group) = (fixture.home, DispatchGroup())
        for number in UInt8(0)..<8 {
            group.enter()
            Thread.detachNewThread {
                let outcome = Result {
                    try ProtectedStore.openOrCreate(home).write(settingUp: .usual) {
                        try $0.seal(SecretBytes([number]), as: [number], with: $1)
                    }.recoveryCode
                }
                outcomes.withLock { $0.append(outcome) }
                group.leave()
            }
        }
        group.wait()
        let codes = try outcomes.withLock { $0 }.compactMap { try $0.get() }
        #expect(try codes.count == 1 && home.deviceFolder.entries().count == 1)
        try recover(with: codes.first)
        for number in UInt8(0)..<8 { #expect(try fixture.unseal("two", id: [number]).array == [number]) }
    }
}
