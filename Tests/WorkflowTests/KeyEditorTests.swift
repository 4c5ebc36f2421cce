import Primitives
import TestSupport
import Testing

@testable import OpenPGP
@testable import Profiles

struct KeyEditorTests {
    static let start = Time(seconds: 1_704_067_200)
    let clock = TestClock(start)

    func newKey(_ profile: Profile) throws -> NewKey {
        try NewKey(profile, userIDs: [UserID("Ann")], expires: nil, at: Self.start)
    }

    func editor(_ certificate: Certificate, _ key: NewKey) -> KeyEditor {
        KeyEditor(certificate, clock: clock) { wanted in
            key.secrets.first { $0.publicKey.fingerprint == wanted.fingerprint }
        }
    }

    @Test(arguments: Profile.all) func rotatingKeepsTheAlgorithmAndWaitsOutTheSecond(profile: Profile) throws {
        let key = try newKey(profile)
        let (rotated, subkey) = try editor(key.certificate, key).rotating()
        #expect(clock.now == Self.start + 1 && subkey.publicKey.algorithm == key.secrets[1].publicKey.algorithm)
        #expect(
            try rotated.validated(at: clock.now).recipient().keys.map(\.fingerprint) == [subkey.publicKey.fingerprint])
    }

    @Test(arguments: [Profile.universal, .advanced], SubkeyAlgorithm.allCases.filter { $0 != .rsa4096 })
    func eachNewSubkeyIsBoundAndSetsTheKindOfTheNext(profile: Profile, algorithm: SubkeyAlgorithm) throws {
        let key = try newKey(profile)
        for use in [SubkeyUse.sign, .encrypt] where algorithm.serves(use) {
            let (added, subkey) = try editor(key.certificate, key).addingSubkey(
                for: use, algorithm: algorithm, expires: nil)
            let valid = try ParsedCertificate(stored: added.packets.encoded).verified().validated(at: clock.now)
            #expect(subkey.isConsistent && valid.bound(subkey.publicKey)?.flags == use.flags)
            #expect(valid.certificate.hasConsent(of: subkey.publicKey) == (use == .sign))
            #expect(try valid.usualKind(for: use) == algorithm.kind(for: use, under: added.primaryKey))
        }
    }

    /// GnuPG counts the bits of a point again before it hashes the key.
    @Test(arguments: [SecretKey.Kind.ed448LibrePGP, .x448LibrePGP])
    func aLibrePGPKeyHasNoLeadingZeroBitsInItsCounts(kind: SecretKey.Kind) throws {
        for _ in 0..<32 {
            let key = try SecretKey(generating: kind, version: 5, at: Self.start)
            let mpi = Array(key.publicKey.body.dropFirst(14))
            let size = kind == .ed448LibrePGP ? 57 : 56
            #expect(Int(mpi[0]) << 8 + Int(mpi[1]) == 8 * size - mpi[2].leadingZeroBitCount % 8)
            #expect(key.isConsistent && SecretKey.Kind(of: key.publicKey) == kind)
        }
    }

    @Test func aPostQuantumSubkeyIsNotReplacedByAClassicalOne() throws {
        let key = try newKey(.advanced)
        let subkey = try PublicKey(
            version: 6, created: Self.start, algorithm: .mlKEM768X25519, fields: [UInt8](repeating: 1, count: 1216))
        let certificate = try Certifier(primaryKey: key.secrets[0], at: Self.start).adding(
            encryptionKey: subkey, expires: nil, to: key.certificate)
        let error = #expect(throws: KeyChangeError.self) { try editor(certificate, key).rotating() }
        #expect(error?.description.contains("ML-KEM-768+X25519") == true)
    }

    @Test func aChangeNeedsThePrimaryKey() throws {
        let key = try newKey(.universal)
        #expect(throws: KeyChangeError.self) {
            try KeyEditor(key.certificate, clock: clock) { _ in nil }.settingExpiry(to: nil)
        }
        let renewed = try editor(key.certificate, key).settingExpiry(to: Self.start + 100).certificate
        #expect(try renewed.validated(at: clock.now).keys.map(\.expires) == [Self.start + 100, Self.start + 100])
    }
}
