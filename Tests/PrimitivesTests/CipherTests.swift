import Primitives
import TestSupport
import Testing

@Suite struct CipherTests {
    /// Key, IV and 20 bytes of plaintext all count up from zero. Computed with Python's `cryptography`.
    @Test(arguments: [
        (BlockCipher.idea, "864d9f7e248f0862982ac8b9c04835c8c9dd9d5c"),
        (.tripleDES, "58ec268c73f3b799c01ef19072afbffdd2be30c4"),
        (.cast5, "20b52f74a39bbce25026a235eb6f9a5ae4c7610d"),
        (.blowfish, "866e5c71e19f1f561f02aa8c09e06143918dd243"),
        (.aes128, "0a9509b6456bf642f9ca9e53ca5ee455c14d7b0b"),
        (.aes192, "0061bdfd42864dbfd255f3ad13ff2ea12e7e45c1"),
        (.aes256, "5a6f06540cfe7791f8275f360ecea89dd3d946a1"),
        (.camellia128, "ed19da3c3556100b52640ba73b1a5f53d0cfb27d"),
        (.camellia192, "1d1cad86ee59a81efdfce016ca13558cd3585d76"),
        (.camellia256, "5f76de47e1e376198f5ccbf11b632a3b0fcf8b38"),
    ])
    func cfbMatchesKnownAnswers(cipher: BlockCipher, ciphertext: String) throws {
        try expectCFB(cipher, key: counting(cipher.keySize), gives: ciphertext)
    }

    /// The Twofish paper's answer for a zero key and block, which CFB gives for zeros under a zero IV.
    @Test func twofishMatchesItsPaper() throws {
        let ciphertext = try CFB(.twofish, key: SecretBytes(zeros(32))).encrypt([Block(zeros(16))])
        #expect(ciphertext.array == hex("57ff739d4dc92c1bd7fc01700cc8216f"))
    }

    /// Keys that libgcrypt calls weak. Computed with Python's `cryptography`.
    @Test func takesWeakKeys() throws {
        try expectCFB(
            .tripleDES, key: [UInt8](repeating: 1, count: 24), gives: "491f8b0eeda9ef3525282d41600ffd6990842ab8")
        try expectCFB(.blowfish, key: zeros(14) + [0x8F, 0x41], gives: "b8abd2fcf17c4f883cd25b7086c9e2d7de3ca3ec")
    }

    @Test(arguments: BlockCipher.allCases)
    func cfbRunsOnAcrossSeams(cipher: BlockCipher) throws {
        let key = Random.secret(cipher.keySize)
        let ciphertext = try CFB(cipher, key: key).encrypt(chopped(counting(500), seed: 1, largest: 40))
        let reader = try CFB(cipher, key: key)
        let parts = try chopped(ciphertext.array, seed: 2, largest: 23).map { try reader.decrypt([$0]) }
        #expect(parts.joinedBlock.array == counting(500))
    }

    @Test(arguments: BlockCipher.allCases)
    func refusesWrongLengths(cipher: BlockCipher) {
        #expect(throws: CryptoError.invalidKey) { try CFB(cipher, key: Random.secret(cipher.keySize - 1)) }
        #expect(throws: CryptoError.invalidKey) { try CFB(cipher, key: Random.secret(cipher.keySize), iv: [0]) }
    }

    /// RFC 3394, 4.1 to 4.3.
    @Test(arguments: [
        (16, "1fa68b0a8112b447aef34bd8fb5a7b829d3e862371d2cfe5"),
        (24, "96778b25ae6ca435f92b5b97c050aed2468ab8a17ad84e5d"),
        (32, "64e8c3f9ce0f5ba263e9777905818a2a93c8191e7d6e8ae7"),
    ])
    func keyWrapMatchesTheSpecification(keySize: Int, wrapped: String) throws {
        let (key, inner) = (SecretBytes(counting(keySize)), secret(hex: "00112233445566778899aabbccddeeff"))
        #expect(try KeyWrap.wrap(inner, under: key) == hex(wrapped))
        #expect(try KeyWrap.unwrap(hex(wrapped), under: key) == inner)
        for damaged in [hex(wrapped).flipped(at: 9), hex(wrapped) + [0], Array(hex(wrapped).prefix(16)), []] {
            #expect(throws: CryptoError.authenticationFailed) { try KeyWrap.unwrap(damaged, under: key) }
        }
    }

    private func expectCFB(_ cipher: BlockCipher, key: [UInt8], gives ciphertext: String) throws {
        func start() throws -> CFB { try CFB(cipher, key: SecretBytes(key), iv: counting(cipher.blockSize)) }
        #expect(try start().encrypt([Block(counting(20))]).array == hex(ciphertext))
        #expect(try start().decryptSecret(hex(ciphertext)).array == counting(20))
    }
}
