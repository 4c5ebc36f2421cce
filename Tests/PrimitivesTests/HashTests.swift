import Primitives
import TestSupport
import Testing

@Suite struct HashTests {
    /// The "abc" examples of RFC 1321, FIPS 180-4, FIPS 202 and the RIPEMD-160 paper.
    static let digestsOfABC: [(Hash.Algorithm, String)] = [
        (.md5, "900150983cd24fb0d6963f7d28e17f72"),
        (.sha1, "a9993e364706816aba3e25717850c26c9cd0d89d"),
        (.ripemd160, "8eb208f7e05d987a9b044a8e98c6b087f15a0bfc"),
        (.sha224, "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7"),
        (.sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (.sha384, "cb00753f45a35e8bb5a03d699ac65007272c32ab0eded1631a8b605a43ff5bed8086072ba1e7cc2358baeca134c825a7"),
        (
            .sha512,
            """
            ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a
            2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f
            """
        ),
        (.sha3x256, "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532"),
        (
            .sha3x512,
            """
            b751850b1a57168a5693cd924b6b096e08f621827444f70d884f5d0240d2712e
            10e116e9192af3c91a7ec57647e3934057340b4cf408d5a56592f8274eec53f0
            """
        ),
    ]

    @Test(arguments: digestsOfABC)
    func matchesKnownDigests(algorithm: Hash.Algorithm, digest: String) throws {
        #expect(try Hash(algorithm).update("abc".bytes).digest() == hex(digest))
        #expect(try Hash(algorithm).update("a".secret).update("".bytes).update("bc".bytes).digest() == hex(digest))
    }

    @Test func computesTheArmorChecksum() throws {
        #expect(try Hash(.crc24).update("123456789".bytes).digest() == hex("21cf02"))
        #expect(try Hash(.crc24).digest() == hex("b704ce"))
    }

    @Test func aCopyGoesItsOwnWay() throws {
        let first = try Hash(.sha256).update("ab".bytes)
        let second = try Hash(continuing: first)
        #expect(first.update("x".bytes).digest() != digestOfABC(.sha256))
        #expect(second.update("c".bytes).secretDigest().array == digestOfABC(.sha256))
    }

    /// RFC 4231, cases 2 and 6; then an empty key, from Python's `hmac`.
    @Test(arguments: [
        (
            "Jefe".bytes, "what do ya want for nothing?",
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
        ),
        (
            [UInt8](repeating: 0xAA, count: 131), "Test Using Larger Than Block-Size Key - Hash Key First",
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54"
        ),
        ([], "", "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"),
    ])
    func matchesKnownHMACs(key: [UInt8], message: String, tag: String) throws {
        #expect(try Hash(hmac: .sha256, key: key).update(message.bytes).digest() == hex(tag))
    }
}

func digestOfABC(_ algorithm: Hash.Algorithm) -> [UInt8] {
    HashTests.digestsOfABC.filter { $0.0 == algorithm }.flatMap { hex($0.1) }
}
