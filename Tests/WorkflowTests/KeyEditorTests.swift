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
        let (rotated, subkeys) = try editor(key.certificate, key).rotating()
        let subkey = try #require(subkeys.first)
        #expect(clock.now == Self.start + 1 && subkey.publicKey.algorithm == key.secrets[1].publicKey.algorithm)
        #expect(
            try rotated.validated(at: clock.now).recipient().keys.map(\.fingerprint) == [subkey.publicKey.fingerprint])
    }

    @Test(arguments: [Profile.universal, .advanced], SubkeyAlgorithm.allCases.filter { $0 != .rsa4096 })
    func eachNewSubkeyIsBoundAndSetsTheKindOfTheNext(profile: Profile, algorithm: SubkeyAlgorithm) throws {
        let key = try newKey(profile)
        for use in [SubkeyUse.sign, .encrypt] where algorithm.serves(use) {
            let add = { try editor(key.certificate, key).addingSubkey(for: use, algorithm: algorithm, expires: nil) }
            if profile.version == 4, [.mlkem1024, .mldsa65, .mldsa87].contains(algorithm) {
                #expect(
                    #expect(throws: KeyChangeError.self, performing: add)?.description.contains("version 6") == true)
                continue
            }
            let (added, subkeys) = try add()
            let subkey = try #require(subkeys.first as? SecretKey)
            let valid = try ParsedCertificate(stored: added.packets.encoded).verified().validated(at: clock.now)
            #expect(subkey.isConsistent && valid.bound(subkey.publicKey)?.flags == use.flags)
            #expect(valid.certificate.hasConsent(of: subkey.publicKey) == (use == .sign))
            #expect(try valid.usualKinds(for: use).first == algorithm.kind(for: use, under: added.primaryKey))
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

    @Test func rotatingKeepsAPostQuantumSubkeyBesideAClassicalOne() throws {
        let key = try newKey(.universal)
        var certificate = key.certificate
        for algorithm in [SubkeyAlgorithm.mlkem768, .p256] {
            certificate = try editor(certificate, key).addingSubkey(for: .encrypt, algorithm: algorithm, expires: nil)
                .certificate
        }
        let (rotated, subkeys) = try editor(certificate, key).rotating()
        #expect(subkeys.map { SecretKey.Kind(of: $0.publicKey) } == [.mlKEM768, .ecdh(.p256)])
        let inUse = try rotated.validated(at: clock.now).subkeys.filter { $0.problem(at: clock.now) == nil }
        #expect(inUse.map(\.key.fingerprint) == subkeys.map(\.publicKey.fingerprint))
    }

    @Test(arguments: [8, 36, 99] as [UInt8])
    func aSubkeyThatCannotBeMadeIsNotReplacedByAClassicalOne(algorithm: UInt8) throws {
        let key = try newKey(.universal)
        let subkey = try PublicKey(
            version: 4, created: Self.start, algorithm: PublicKeyAlgorithm(algorithm), fields: [1])
        let certificate = try Certifier(primaryKey: key.secrets[0], at: Self.start).adding(
            encryptionKey: subkey, expires: nil, to: key.certificate)
        let error = #expect(throws: KeyChangeError.self) { try editor(certificate, key).rotating() }
        #expect(error?.description.contains(subkey.algorithmName) == true)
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
