import Primitives
import TestSupport
import Testing

@Suite struct KeyDerivationTests {
    /// RFC 5869, A.1.
    @Test func hkdfMatchesTheSpecification() throws {
        let key = try HKDF.derive(
            from: [UInt8](repeating: 0x0B, count: 22), salt: [UInt8](0...12), info: Array(0xF0...0xF9), count: 42)
        #expect(
            key.array == hex("3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865"))
    }

    /// RFC 5869, A.3.
    @Test func hkdfNeedsNoSaltOrInfo() throws {
        let key = try HKDF.derive(from: [UInt8](repeating: 0x0B, count: 22), info: [], count: 42)
        #expect(
            key.array == hex("8da4e775a563c18f715f802a063c5a31b8a11f5c5ee1879ec3454e5f3c738d2d9d201395faa4b61a96c8"))
    }

    /// Computed with Python's `cryptography`: RFC 9106's example takes a pepper, which OpenPGP has no use for.
    @Test(arguments: [
        (
            "password", Argon2id(passes: 2, lanes: 2, memoryKiB: 256),
            "6d093c501fd5999645e0ea3bf620d7b8be7fd2db59c20d9fff9539da2bf57037"
        ),
        (
            "", Argon2id(passes: 3, lanes: 4, memoryKiB: 64),
            "c6c08f82032775facd5b1145ef28cfd5ef417b95fd40fb85f3a6a2a003c5e0d9"
        ),
    ])
    func argon2MatchesKnownKeys(password: String, cost: Argon2id, key: String) throws {
        let derived = try cost.derive(
            from: password.secret, salt: "somesalt".bytes, count: 32, availableMemory: 1 << 30)
        #expect(derived.array == hex(key))
    }

    @Test func argon2TakesAtMostThreeQuartersOfTheMemory() throws {
        try Argon2id(passes: 1, lanes: 1, memoryKiB: 768).checkFits(availableMemory: 1 << 20)
        for kibibytes in [769, UInt32.max] {
            let cost = Argon2id(passes: 1, lanes: 1, memoryKiB: kibibytes)
            #expect(throws: CryptoError.notEnoughMemory(needed: Int(kibibytes) << 10, available: 1 << 20)) {
                try cost.derive(from: "x".secret, salt: "somesalt".bytes, count: 32, availableMemory: 1 << 20)
            }
        }
    }

    @Test(arguments: [
        Argon2id(passes: 0, lanes: 1, memoryKiB: 64), Argon2id(passes: 1, lanes: 0, memoryKiB: 64),
        Argon2id(passes: 1, lanes: 4, memoryKiB: 31),
    ])
    func argon2RefusesImpossibleCosts(cost: Argon2id) {
        #expect(throws: CryptoError.self) {
            try cost.derive(from: "x".secret, salt: "somesalt".bytes, count: 32, availableMemory: 1 << 30)
        }
    }
}
