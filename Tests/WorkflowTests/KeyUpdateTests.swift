import Primitives
import Testing

@testable import Keyring
@testable import OpenPGP
@testable import Profiles

@Suite struct KeyUpdateTests {
    private let start = Time(seconds: 1_700_000_000)
    private let year = 365 * Time.secondsPerDay

    private func makeKey(_ preferences: Preferences = Profile.universal.preferences) throws -> TransferableKey {
        let secrets = try NewKey(.universal, userIDs: [], expires: nil, at: start).secrets
        let certificate = try Certifier(primaryKey: secrets[0], at: start).makeCertificate(
            userIDs: [UserID("Ann")], subkeys: [secrets[1].publicKey], preferences: preferences, expires: start + year)
        var key = TransferableKey(certificate: certificate, secrets: [], omitted: [])
        try key.add(secrets, under: nil, cost: .iterated(codedCount: 0), .system)
        return key
    }

    private func updated(_ key: TransferableKey, at time: Time) throws -> Certificate {
        try KeyUpdate.apply(to: key, merging: KeyFile(), signingOnly: false, KeyPasswords([], .system), at: time)
            .certificate
    }

    @Test(arguments: [(10, 365), (300, 300 + 1095), (900, 900 + 1095)])
    func anExpiryMovesOnlyWhenItIsNear(day: Int, expiryDay: Int) throws {
        let time = start + day * Time.secondsPerDay
        let expiries = try updated(makeKey(), at: time).validated(at: time).keys.map(\.expires)
        #expect(expiries == Array(repeating: start + expiryDay * Time.secondsPerDay, count: 2))
    }

    @Test func outdatedPreferencesGoAndNoneIsAdded() throws {
        let key = try makeKey(Preferences(ciphers: [.init(2), .aes192, .init(99)], ciphersuites: nil))
        let certificate = try updated(key, at: start)
        let valid = try certificate.validated(at: start)
        #expect(valid.preferences.ciphers == [.aes192] && valid.preferences.ciphersuites == nil)
        #expect(valid.primaryKey.expires == start + year)
        #expect(certificate.components.allSatisfy { !$0.needsNewBinding })
        let advertised = certificate.components.flatMap(\.selfSignatures).compactMap {
            $0.hashed.last(.preferredCiphers)
        }
        #expect(Set(advertised.map(\.body.array)) == [[SymmetricAlgorithm.aes192.id]])
    }

    @Test func aNewSigningSubkeyIsCrossCertified() throws {
        let key = try makeKey()
        let subkey = try SecretKey(generating: .ed25519Legacy, version: 4, at: start + 1)
        let certificate = try Certifier(
            primaryKey: key.certifyingSecret(KeyPasswords([], .system), at: start), at: start + 1
        )
        .adding(signingKey: subkey, expires: nil, to: key.certificate)
        #expect(
            try certificate.validated(at: start + 1).signingKey { _ in true }.fingerprint
                == subkey.publicKey.fingerprint)
    }
}
