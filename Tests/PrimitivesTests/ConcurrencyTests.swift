import Dispatch
import Primitives
import TestSupport
import Testing

@Suite struct ConcurrencyTests {
    /// The keys are shared, as are the pools behind `Block` and `SecretBytes`.
    @Test func primitivesServeSeveralThreads() throws {
        let rsaPublic = try RSA.PublicKey(n: RSATests.n, e: RSATests.e)
        let rsa = try RSA.SecretKey(
            publicKey: rsaPublic, d: SecretBytes(RSATests.d), p: SecretBytes(RSATests.p), q: SecretBytes(RSATests.q),
            u: SecretBytes(RSATests.u))
        let key = WeierstrassCurve.p256.generateSecretKey()
        let point = try WeierstrassCurve.p256.publicKey(secretKey: key)

        @Sendable func work(_ plaintext: Block) throws -> Bool {
            let aead = try AEAD(.aes256, .ocb, key: key)
            let nonce = Random.bytes(15)
            let sealed = try aead.seal([plaintext], nonce: nonce, associatedData: [])
            let digest = try Hash(.sha256).update(sealed).digest()
            let (r, s) = try WeierstrassCurve.p256.sign(digest: digest, hash: .sha256, secretKey: key)
            return try aead.open([sealed], nonce: nonce, associatedData: []).constantTimeEquals(plaintext)
                && WeierstrassCurve.p256.verify(r: r, s: s, digest: digest, publicKey: point)
                && rsaPublic.verify(rsa.sign(digest: digest, hash: .sha256), digest: digest, hash: .sha256)
                && rsa.decrypt(rsaPublic.encrypt(key)).suffix(32) == key
        }

        let successes = Locked(0)
        DispatchQueue.concurrentPerform(iterations: 64) { _ in
            if (try? work(Block(Random.bytes(100_000)))) == true { successes.withLock { $0 += 1 } }
        }
        #expect(successes.withLock { $0 } == 64)
    }
}
