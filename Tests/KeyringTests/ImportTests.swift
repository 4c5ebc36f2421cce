import Keyring
import OpenPGP
import Platform
import Primitives
import TestSupport
import Testing

@Suite struct ImportTests {
    let home: Fixture
    let ann: NewKey

    init() throws { (home, ann) = (try Fixture(), try NewKey("Ann <ann@example.org>")) }

    @Test func mergingAddsAndNeverTakesAway() throws {
        let wider = try ann.certifier.adding(UserID("<work@example.org>"), to: ann.certificate.validated(at: .now))
        let copies = try [
            ann.packets, ann.packets, ann.secretPackets(), wider.packets, ann.revoked().packets, ann.packets,
        ]
        let changes = try copies.flatMap { try home.receive($0).entries.map(\.change) }
        #expect(changes == [.new, .unchanged, .updated, .updated, .updated, .unchanged])
        let key = try home.keyring.key("work@example.org")
        #expect(key.secrets == ann.certificate.keys.map(\.fingerprint) && key.spareRevocation != nil)
        #expect(KeyStatus(key.certificate.problem(at: .now)) == .revoked)
    }

    @Test func aCertificateWithoutSelfSignaturesIsSkippedAmongGoodOnes() throws {
        let bare = try Array(NewKey("Bare").packets.prefix(2))
        #expect(throws: KeyringError.self) { try home.receive(bare) }
        #expect(try home.folder.entries() == [])
        let report = try home.receive(bare + ann.packets)
        #expect(report.entries.map(\.key.fingerprint) == [ann.fingerprint] && report.skipped.count == 1)
    }

    @Test func anAppendedUserIDClaimsNoAddress() throws {
        try home.receive(ann.packets + NewKey("<bob@example.org>").packets[1...2])
        #expect(try home.keyring.search("bob@example.org").isEmpty)
    }

    @Test func anAppendedSecretSubkeyDoesNotMakeAContactYourOwn() throws {
        try home.receive(ann.packets)
        let planted = try NewKey("Mallory").secretPackets().filter { $0.type == .secretSubkey }
        #expect(throws: OpenPGPError.self) { try home.receive(ann.packets + planted) }
        #expect(try home.keyring.key("Ann").standing == .unverified)

        // Beside the owner's own secrets it stays, since it may open old messages.
        try home.receive(ann.secretPackets() + planted)
        #expect(try home.keyring.key("Ann").secrets.count == 3)
    }

    @Test func secretSubkeysWithoutTheirPrimaryKeyAreYourOwn() throws {
        try home.receive([ann.packets[0]] + ann.secretPackets()[1...])
        #expect(try home.keyring.ownKey("Ann").secrets == [ann.secrets[1].publicKey.fingerprint])
    }

    @Test func aForgedRevocationIsRefused() throws {
        let key = try home.add(ann)
        let revocation = try #require(key.revocationCertificate().first).body.array
        #expect(throws: KeyringError.self) {
            try home.receive([Packet(.signature, Block(revocation.flipped(at: revocation.count - 1)))])
        }
        #expect(try home.recipient("Ann") == ann.fingerprint)
        try home.receive(key.revocationCertificate())
        #expect(throws: KeyringError.self) { try home.recipient("Ann") }
    }
}
