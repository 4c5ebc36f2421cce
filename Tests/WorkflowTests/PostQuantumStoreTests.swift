import Primitives
import TestSupport
import Testing

@testable import Keyring
@testable import OpenPGP
@testable import Profiles

/// What the first release stored of a post-quantum subkey, which it could not check.
@Suite struct PostQuantumStoreTests {
    @Test func aSecretCountsOnlyOnceItHasBeenChecked() throws {
        let (home, ann) = (try Fixture(), try NewKey("Ann"))
        let subkey = try SecretKey(generating: .mlKEM768, version: 4, at: .now + -60)
        let certificate = try ann.certifier.adding(encryptionKey: subkey.publicKey, expires: nil, to: ann.certificate)
        let junk = SecretKey(subkey.publicKey, fields: Random.secret(96))
        func packets(with secret: SecretKey) throws -> [Packet] {
            try certificate.secretPackets([secret], password: nil, cost: .iterated(codedCount: 0), .system)
        }
        #expect(throws: OpenPGPError.self) { try home.receive(packets(with: junk)) }

        try home.keyring.writeSecrets(to: "store it as the first release did") { transaction, authentication in
            var key = StoredKey(certificate)
            key.secrets = [junk.publicKey.fingerprint]
            try transaction.seal(junk.fields, as: junk.publicKey.fingerprint.bytes, with: authentication)
            try transaction.save(key)
        }
        #expect(try home.keyring.key("Ann").trust == .unverified)

        try home.receive(packets(with: subkey))
        #expect(try home.reopened().key("Ann").trust == .own)
        #expect(try home.keyring.secretKey(subkey.publicKey, to: "compare").fields == subkey.fields)
    }

    @Test func aSigningSubkeyNeedsATrueBackSignature() throws {
        let ann = try NewKey(.advanced, userIDs: [UserID("Ann")], expires: nil, at: .now + -3600)
        let subkey = try SecretKey(generating: .mlDSA65, version: 6, at: .now + -60)
        let overOtherData = try SignatureDraft(.primaryKeyBinding, by: subkey).sign([], at: .now + -60, subpackets: [])
        let subject = Component(subject: .subkey(subkey.publicKey))
        let binding = try SignatureDraft(.subkeyBinding, by: ann.secrets[0]).sign(
            subject.signedBytes(under: ann.certificate.primaryKey), at: .now + -60,
            subpackets: [Subpacket(.keyFlags, [KeyFlags.sign.rawValue]), Subpacket(embedding: overOtherData)])
        let stored = try Certificate(
            authenticated: ann.certificate.adding(binding, to: subject.subject).ownPackets.encoded)
        #expect(throws: KeyProblem.subkey(.noBackSignature)) {
            try stored.validated(at: .now).checkCouldSign(subkey.publicKey)
        }
    }
}
