import Platform
import Primitives
import TestSupport
import Testing

@testable import Keyring
@testable import OpenPGP
@testable import Profiles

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
        #expect(try home.keyring.key("Ann").trust == .unverified)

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

extension ImportTests {
    @Test func aSecretThatCannotBeCheckedIsKeptOnlyBesideOneThatCan() throws {
        let unknown = try PublicKey(
            version: 5, created: ann.certificate.primaryKey.created, algorithm: PublicKeyAlgorithm(99), fields: [1])
        let certificate = try ann.certifier.adding(encryptionKey: unknown, expires: nil, to: ann.certificate)
        func packets(_ secrets: [SecretKey], _ filler: UInt8) throws -> [Packet] {
            let unchecked = SecretKey(unknown, fields: SecretBytes([UInt8](repeating: filler, count: 96)))
            return try certificate.secretPackets(
                secrets + [unchecked], password: nil, cost: .iterated(codedCount: 0), .system)
        }
        try home.receive(certificate.packets)
        #expect(throws: OpenPGPError.self) { try home.receive(packets([], 1)) }
        #expect(try home.keyring.key("Ann").trust == .unverified)

        for filler: UInt8 in [2, 3] { try home.receive(packets(ann.secrets, filler)) }
        #expect(try home.keyring.secretKey(unknown, to: "compare").fields.block.first == 2)
    }

    @Test func aSubkeyOfUnknownProtectionCostsOnlyItsOwnSecret() throws {
        let unknown = Packet(.secretSubkey, ann.secrets[1].publicKey.body + [254, 9, 77, 1, 2, 3])
        let packets = try ann.secretPackets().map { $0.type == .secretSubkey ? unknown : $0 }
        #expect(throws: OpenPGPError.self) { try home.receive([ann.packets[0]] + packets.dropFirst()) }
        let report = try home.receive(packets)
        #expect(report.entries.map(\.key.secrets) == [[ann.fingerprint]] && report.skipped.count == 1)
    }

    @Test func theLimitsHoldForTheMergedCertificateAndCostNoRevocation() throws {
        func copy(_ numbers: Range<Int>) throws -> [Packet] {
            try ann.certifier.makeCertificate(
                userIDs: [], subkeys: [], preferences: Profile.universal.preferences, expires: nil
            ).packets
                + numbers.flatMap { number in
                    let userID = UserID("name \(number)")
                    return [
                        Packet(.userID, userID.bytes),
                        try ann.certifier.certification(of: userID, on: ann.certificate.primaryKey).packet,
                    ]
                }
        }
        try home.receive(copy(0..<2100))
        let more = try copy(2100..<4200)
        #expect(throws: OpenPGPError.overLimit(.certificateComponents)) { try home.receive(more) }
        let report = try home.receive(more + [ann.revoked().packets[1]])
        let stored = try home.certificate(ann.fingerprint)
        #expect(report.skipped.count == 1 && stored.revocation != nil && stored.userIDs.count == 2100)
    }

    @Test func aSignerIsNotNamedByAUserIDThatItHasRevoked() throws {
        let work = UserID("Work <work@example.org>")
        let wider = try ann.certifier.adding(work, to: ann.certificate.validated(at: .now))
        let key = try home.receive(
            ann.certifier.revoking(.userID(work), reason: .userIDNoLongerValid, in: wider).packets
        ).entries[0].key
        let queries = ["ann@example.org", ann.fingerprint.description, "work@example.org", "Work"]
        #expect(
            queries.map { key.certificate.answers(to: $0, at: .now + -600, now: .now) } == [true, true, false, false])
    }
}
