import Keyring
import Platform
import Primitives
import Profiles
import Testing

@testable import OpenPGP

@Suite struct LookupTests {
    let home: Fixture
    let ann: NewKey
    let impostor: NewKey

    init() throws {
        home = try Fixture()
        (ann, impostor) = (try NewKey("Ann Lee <ann@example.org>"), try NewKey("Ann Lee <ANN@example.org>"))
    }

    @Test func matchingIsExactButForCase() throws {
        try home.receive(NewKey("Joann Lee <joann@example.org>").packets + ann.packets)
        let hex = ann.fingerprint.description
        for query in [
            hex, "0x" + hex.lowercased(), hex.prefix(4) + " " + hex.dropFirst(4), String(hex.suffix(16)),
            "ANN@example.org", "<ann@example.org>", "ann lee", "Ann Lee <ann@example.org>",
        ] {
            #expect(try home.recipient(query) == ann.fingerprint)
        }
        for query in ["Ann", "nn@example.org", "ann@example", String(hex.suffix(8)), ""] {
            #expect(throws: KeyringError.self) { try home.recipient(query) }
        }
    }

    @Test func aUserIDCannotPoseAsAFingerprint() throws {
        for text in [ann.fingerprint.description, ann.fingerprint.keyID.description] {
            try home.receive(NewKey(text).packets)
            #expect(throws: KeyringError.self) { try home.keyring.key(text) }
        }
    }

    @Test func anAddressStaysWithItsFirstCertificate() throws {
        try home.receive(ann.packets)
        let report = try home.receive(impostor.packets)
        #expect(report.entries.flatMap(\.disputes).map(\.holder) == [ann.fingerprint])
        try home.receive(impostor.secretPackets())
        try home.receive(NewKey("<ann@example.org>").packets)
        for query in ["ann@example.org", "Ann Lee <ann@example.org>"] {
            #expect(try home.recipient(query) == ann.fingerprint)
        }
        #expect(throws: KeyringError.self) { try home.recipient("Ann Lee") }
    }

    @Test(arguments: [true, false])
    func noOtherKeyStandsInForAnUnusableOne(isRevoked: Bool) throws {
        let first = isRevoked ? try ann.revoked() : try NewKey("<ann@example.org>", expires: .now + -60).certificate
        try home.receive(first.packets + impostor.packets)
        let error = #expect(throws: KeyringError.self) { try home.recipient("ann@example.org") }
        guard case .unusableRecipient(_, let key, _, let others) = error else { throw try #require(error) }
        #expect(key.fingerprint == first.fingerprint && others.map(\.fingerprint) == [impostor.fingerprint])
    }

    @Test func aNewKeyOfYourOwnTakesTheAddressUnlessItIsTakenBack() throws {
        try home.receive(impostor.packets)
        #expect(throws: CancellationError.self) { try home.keyring.add(ann) { _ in throw CancellationError() } }
        #expect(try home.keyring.allKeys().map(\.fingerprint) == [impostor.fingerprint])
        #expect(try home.recipient("ann@example.org") == impostor.fingerprint)
        try home.add(ann)
        #expect(try home.recipient("ann@example.org") == ann.fingerprint)
    }

    @Test func theDefaultKeyIsTheChosenOneOrElseTheFirstThatSigns() throws {
        func defaultKey() throws -> Fingerprint { try home.keyring.defaultKey().fingerprint }
        try home.receive(impostor.packets)
        #expect(throws: KeyringError.self) { try defaultKey() }
        let keys = try [ann, NewKey("Second"), NewKey("Third")].map(home.add)
        #expect(try defaultKey() == ann.fingerprint)
        try home.keyring.save(ann.revoked())
        #expect(try defaultKey() == keys[1].fingerprint)
        try home.keyring.set(.defaultKey, to: keys[2].fingerprint.description)
        #expect(try defaultKey() == keys[2].fingerprint)
        try home.keyring.delete(keys[2])
        #expect(try defaultKey() == keys[1].fingerprint)
    }
}
