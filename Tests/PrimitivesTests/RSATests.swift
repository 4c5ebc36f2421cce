import Primitives
import TestSupport
import Testing

/// The key and the ciphertext were made with Python's `cryptography`, the signatures with `openssl dgst`.
@Suite struct RSATests {
    static let n = hex(
        """
        b752ec181439e5ad2e5f5b0c92d71455d5faeee7dd4b9a74f1b14c0191e5f63b254f3283e82c13adf49f62f0e3f16a0c
        f36ffddc6a9fa91e669ea3e235a6f0f7dc821446e24964b6de2da31970a3914bb27212ab83cbac453f46b90fe2335f8f
        cf7726b3acf872759437a7773a475e1ef4544092520acbb1b5f38c3a4962a281
        """)
    static let e: [UInt8] = [1, 0, 1]
    static let d = hex(
        """
        673f2e74c93f6a5944dab37ebb5ca2b94d104c690dbb3cbc4c3adc61adf7e3db9fc1a0e3a568dd9485471704307c908b
        c6b6f634a360547128be83f22ce15ea865baee2609c41bb97ece3bdda64fcf6e077def8e78ecf5a8f5acb96281f17125
        efb8c95c9e42a32498450db28a210747fa609a223f61beac8cf1e92cbf0ca6b9
        """)
    static let p = hex(
        """
        d0c80bbdea44a5431c5444498ce89f48a7eb20178dffa650a74e71d69b5874fd
        ffc1919f2c7d03622fb7ec5c3d09fbf467b38b1da1a269a0fef4c2901670fc7f
        """)
    static let q = hex(
        """
        e0c8f2357d80f51fc2d9883bc0f53c4b98d2717c78e32830e97097cb9234b69c
        67393ae098d887bb1aa29e3dd26bd460b85feccc2aa8749c0b2a30eb9a18e0ff
        """)
    static let u = hex(
        """
        86af9c92e2f82e738ac80fe28520983a286997e828774564fcf1b06b35f220d8
        a4f208c110c95fb9c5870cc6fdf833e660db52095c1fe88f9345c6ff5fc45f1a
        """)

    let publicKey: RSA.PublicKey

    init() throws { publicKey = try RSA.PublicKey(n: [0, 0] + Self.n, e: zeros(20) + Self.e) }

    /// The SHA-256 of each signature over "abc".
    @Test(arguments: [
        (Hash.Algorithm.md5, "cbee340fd83b567faddb83e01d04d6073761ae0c26d3285724112da55b7d0293"),
        (.sha1, "4dda814e3ed97edf964f83738f1ad7c82c4300da1f175b9cfff471466c6199b6"),
        (.ripemd160, "d02c422794b33fdb090810795deb44ab84c0ab87a3a9bbaffafa6dabf324786f"),
        (.sha224, "77a4757b68742d770f227bac1f19821c6e0f70e1c97170ec2f6f509d995fb185"),
        (.sha256, "4263c490655302dda8b41414a81e0c2cf6ae2bd2f3ecfa238c26204bbb1d3962"),
        (.sha384, "787f6f0e2afb2dcea1550083f6ff5cbe6793836ad198bac1e7bde1de4eb8d2e1"),
        (.sha512, "8fdb97d4e8803a8aea95319b06c7728eadee66e3aea0d1491e6607a819b878c3"),
        (.sha3x256, "5dcdebcfd5b202a0c0eebcd24e13f97a1c2c556568ae8b870391802b5c095233"),
        (.sha3x512, "a17c6e6bcedb31da18a78c7d9796c0f407e4440ce08d3adc6cc1e4b97f740e1e"),
    ])
    func signsAsOpenSSLDoes(hash: Hash.Algorithm, expected: String) throws {
        let digest = digestOfABC(hash)
        let signature = try secretKey().sign(digest: digest, hash: hash)
        #expect(try Hash(.sha256).update(signature).digest() == hex(expected))
        #expect(publicKey.verify(signature, digest: digest, hash: hash))
        #expect(publicKey.verify(zeros(9) + signature, digest: digest, hash: hash))
        #expect(!publicKey.verify(signature, digest: digest.flipped(at: 0), hash: hash))
        #expect(!publicKey.verify(signature.flipped(at: 100), digest: digest, hash: hash))
    }

    @Test func aSignatureNamesItsHash() throws {
        let signature = try secretKey().sign(digest: zeros(32), hash: .sha256)
        #expect(!publicKey.verify(signature, digest: zeros(32), hash: .sha3x256))
        #expect(!publicKey.verify(signature, digest: zeros(200), hash: .sha256))
        #expect(throws: CryptoError.self) { try secretKey().sign(digest: zeros(3), hash: .crc24) }
    }

    @Test func decryptsAKnownCiphertext() throws {
        let encoded = try secretKey().decrypt(
            hex(
                """
                6a69a81ccbdc5107b944ecfea48f0abfaf16d3e43030fed272b6a29a1804ca17dde0d1800bffdd0a48dd3048b561708f
                cfa5fec7ca0e490c313ec067df6ad5887ede8fe5e5cd0bcc643eda394e6727535b04a75f051c9fea824d04701498c72b
                afca14ad677ee7dcadcb7163d0467d801f24ffad6d12aea8db4b9f36def6c492
                """))
        let (message, isValid) = PKCS1.sessionKey(in: encoded, prefixSize: 1, keySize: 16)
        #expect(encoded.count == 128 && publicKey.bitCount == 1024)
        #expect(isValid && message.array == [7] + counting(16))
    }

    @Test func decryptsWhatItEncrypts() throws {
        let message = Random.secret(117)
        let ciphertext = try publicKey.encrypt(message)
        let encoded = try secretKey().decrypt(ciphertext).array
        #expect(
            encoded.prefix(2) == [0, 2] && !encoded[2..<10].contains(0) && encoded[10...] == ([0] + message.array)[...])
        #expect(try publicKey.encrypt(message) != ciphertext)
        #expect(throws: CryptoError.invalidKey) { try publicKey.encrypt(Random.secret(118)) }
    }

    @Test func takesTheFactorsInEitherOrder() throws {
        let swapped = try secretKey(
            p: Self.q, q: Self.p,
            u: hex(
                """
                53af33f1707586c6ac2d62f6db15e48698877bd8e562d1f3bae0ecd3251a4879
                56dbefe84af37c635cbf024d8f08b24f181cdf3065c5669ba9bb623382e50764
                """))
        for byte in UInt8(0)..<20 {
            let digest = [byte] + zeros(31)
            #expect(try swapped.sign(digest: digest, hash: .sha256) == secretKey().sign(digest: digest, hash: .sha256))
        }
    }

    @Test(arguments: [[], [0], [1], [2], [3], allOnes(47), allOnes(2049), allOnes(128).flipped(at: 127), zeros(128)])
    func refusesBadModuli(n: [UInt8]) {
        #expect(throws: CryptoError.invalidKey) { try RSA.PublicKey(n: n, e: Self.e) }
    }

    @Test(arguments: [[], [0], [1], [2], [1, 0, 0], allOnes(9), allOnes(70_000)])
    func refusesBadExponents(e: [UInt8]) {
        #expect(throws: CryptoError.invalidKey) { try RSA.PublicKey(n: Self.n, e: e) }
    }

    @Test(arguments: [[], [0], [1], [2], n, allOnes(70_000), d.flipped(at: 5), p.flipped(at: 5), u.flipped(at: 5)])
    func refusesSecretsOfAnotherKey(number: [UInt8]) {
        #expect(throws: CryptoError.invalidKey) { try secretKey(d: number) }
        #expect(throws: CryptoError.invalidKey) { try secretKey(p: number) }
        #expect(throws: CryptoError.invalidKey) { try secretKey(q: number) }
        #expect(throws: CryptoError.invalidKey) { try secretKey(u: number) }
        #expect(throws: CryptoError.invalidKey) { try secretKey(p: [1], q: Self.n, u: number) }
    }

    @Test(arguments: [[], zeros(128), n, allOnes(128), allOnes(70_000)])
    func refusesValuesOutOfRange(value: [UInt8]) {
        #expect(!publicKey.verify(value, digest: zeros(32), hash: .sha256))
        #expect(throws: CryptoError.authenticationFailed) { try secretKey().decrypt(value) }
    }

    @Test func survivesValuesWithNoInverse() throws {
        #expect(try secretKey().decrypt([1]).array == zeros(127) + [1])
        #expect(try secretKey().decrypt(Self.p).count == 128)
        #expect(!publicKey.verify(Self.p, digest: zeros(32), hash: .sha256))
    }

    @Test(arguments: [48, 2048])
    func worksAtTheLimitsOfSize(count: Int) throws {
        let key = try RSA.PublicKey(n: allOnes(count), e: allOnes(8))
        #expect(!key.verify(counting(count), digest: zeros(64), hash: .sha512))
        #expect(try key.encrypt(Random.secret(35)).count == count)
    }

    private func secretKey(d: [UInt8] = d, p: [UInt8] = p, q: [UInt8] = q, u: [UInt8] = u) throws -> RSA.SecretKey {
        try RSA.SecretKey(
            publicKey: publicKey, d: SecretBytes(d), p: SecretBytes(p), q: SecretBytes(q), u: SecretBytes(u))
    }
}
