import TestSupport
import Testing

@testable import Primitives

@Suite struct PostQuantumPrimitiveTests {
    @Test(arguments: MLKEM.allCases) func aSharedSecretComesBack(kem: MLKEM) throws {
        let seed = Random.secret(64)
        let (ciphertext, secret) = try kem.encapsulate(to: kem.publicKey(secretKey: seed))
        #expect(try kem.decapsulate(ciphertext, secretKey: seed) == secret)
        #expect(try kem.decapsulate(ciphertext.flipped(at: 7), secretKey: seed) != secret)
        #expect(throws: CryptoError.invalidKey) { try kem.decapsulate(ciphertext + [0], secretKey: seed) }
    }

    @Test(arguments: MLKEM.allCases) func aBadPublicKeyIsRefused(kem: MLKEM) {
        for (filler, count): (UInt8, Int) in [(0xFF, kem.publicKeySize), (1, kem.publicKeySize - 1), (1, 0)] {
            #expect(throws: CryptoError.invalidKey) {
                try kem.encapsulate(to: [UInt8](repeating: filler, count: count))
            }
        }
    }

    /// OpenSSL would answer an empty seed with a random key.
    @Test func aSecretKeyOfAnotherLengthIsRefused() {
        let schemes: [any PostQuantumScheme] = MLKEM.allCases + PostQuantumSignatureScheme.allCases
        for scheme in schemes {
            for count in [0, scheme.secretKeySize - 1, scheme.secretKeySize + 1] {
                #expect(throws: CryptoError.invalidKey) { try scheme.publicKey(secretKey: Random.secret(count)) }
            }
        }
    }

    @Test(arguments: PostQuantumSignatureScheme.allCases)
    func aSignatureHoldsForItsMessageAlone(scheme: PostQuantumSignatureScheme) throws {
        let seeds = Random.secret(scheme.isHashBased ? scheme.secretKeySize / 4 * 3 : scheme.secretKeySize)
        let key = try LibcryptoKey(scheme, seed: seeds, ofSize: seeds.count).publicKey()
        let secret = SecretBytes(joining: [seeds, key.suffix(scheme.secretKeySize - seeds.count)])
        let signature = try scheme.sign([1], secretKey: secret, publicKey: key)
        #expect(scheme.verify(signature, of: [1], publicKey: key))
        #expect(!scheme.verify(signature, of: [2], publicKey: key))
        #expect(!scheme.verify(signature + [0], of: [1], publicKey: key))
        #expect(!scheme.verify(signature, of: [1], publicKey: key + [0]))
        #expect(throws: CryptoError.invalidKey) {
            try scheme.sign([1], secretKey: secret, publicKey: key.flipped(at: 0))
        }
    }

    /// Half of an SLH-DSA secret key is the public key, which anyone can put behind seeds of their own.
    @Test func aFalseSLHDSASecretHasNoPublicKey() {
        #expect(throws: CryptoError.invalidKey) {
            try PostQuantumSignatureScheme.slhDSA128f.publicKey(secretKey: Random.secret(64))
        }
    }

    /// NIST's fourth sample for KMAC.
    @Test func kmac() throws {
        let tag = try KMAC256.authenticate(
            SecretBytes([0, 1, 2, 3]), key: Array(0x40...0x5F), customization: "My Tagged Application".bytes, count: 64)
        #expect(tag.array.starts(with: hex("20C570C31346F703C9AC36C61C03CB64C3970D0CFC787E9B79599D273A68D2F7")))
    }
}
