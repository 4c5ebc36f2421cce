import Primitives
import TestSupport
import Testing

@Suite struct EdwardsCurveTests {
    /// RFC 8032, 7.1 and 7.4: the empty message.
    @Test(arguments: [
        (
            EdwardsCurve.ed25519, "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60",
            "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
            """
            e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155
            5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b
            """
        ),
        (
            .ed448,
            """
            6c82a562cb808d10d632be89c8513ebf6c929f34ddfa8c9f63c9960ef6e348a3
            528c8a3fcc2f044e39a3fc5b94492f8f032e7549a20098f95b
            """,
            """
            5fd7449b59b461fd2ce787ec616ad46a1da1342485a70e1f8a0ea75d80e96778
            edf124769b46c7061bd6783df1e50f6cd1fa1abeafe8256180
            """,
            """
            533a37f6bbe457251f023c0d88f976ae2dfb504a843e34d2074fd823d41a591f2b233f034f628281f2fd7a22ddd47d78
            28c59bd0a21bfd3980ff0d2028d4b18a9df63e006c5d1c2d345b925d8dc00b4104852db99ac5c7cdda8530a113a0f4db
            b61149f05a7363268c71d95808ff2e652600
            """
        ),
    ])
    func matchesTheSpecification(curve: EdwardsCurve, seed: String, publicKey: String, signature: String) throws {
        #expect(try curve.publicKey(seed: secret(hex: seed)) == hex(publicKey))
        #expect(try curve.sign([], seed: secret(hex: seed)) == hex(signature))
        #expect(curve.verify(hex(signature), of: [], publicKey: hex(publicKey)))
    }

    @Test(arguments: EdwardsCurve.allCases)
    func refusesAnyChange(curve: EdwardsCurve) throws {
        let seed = curve.generateSeed()
        let (key, signature) = try (curve.publicKey(seed: seed), curve.sign([1], seed: seed))
        #expect(curve.verify(signature, of: [1], publicKey: key))
        #expect(!curve.verify(signature, of: [2], publicKey: key))
        #expect(!curve.verify(signature + [0], of: [1], publicKey: key))
        #expect(!curve.verify(signature, of: [1], publicKey: [0x40] + key))
        for index in signature.indices { #expect(!curve.verify(signature.flipped(at: index), of: [1], publicKey: key)) }
        for index in key.indices { #expect(!curve.verify(signature, of: [1], publicKey: key.flipped(at: index))) }
        #expect(throws: CryptoError.invalidKey) { try curve.sign([], seed: seed.dropFirst()) }
        #expect(throws: CryptoError.invalidKey) { try curve.publicKey(seed: seed.dropFirst()) }
    }

    @Test(arguments: [56, 113], 0..<8)
    func refusesStrayBitsInAnEd448Signature(index: Int, bit: Int) throws {
        let seed = SecretBytes(counting(57))
        let signature = try EdwardsCurve.ed448.sign([], seed: seed).flipped(at: index, mask: 1 << bit)
        #expect(!EdwardsCurve.ed448.verify(signature, of: [], publicKey: try EdwardsCurve.ed448.publicKey(seed: seed)))
    }

    /// S plus the group's order, here little-endian, satisfies the same equation as S.
    @Test(arguments: [
        (EdwardsCurve.ed25519, "edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010"),
        (
            .ed448,
            """
            f34458ab92c27823558fc58d72c26c219036d6ae49db4ec4e923ca7cffffffff
            ffffffffffffffffffffffffffffffffffffffffffffff3f00
            """
        ),
    ])
    func refusesAnUnreducedScalar(curve: EdwardsCurve, order: String) throws {
        let seed = SecretBytes(counting(curve.keySize))
        var signature = try curve.sign([], seed: seed)
        var carry = 0
        for (index, byte) in zip(curve.keySize..., hex(order)) {
            carry = carry >> 8 + Int(signature[index]) + Int(byte)
            signature[index] = UInt8(truncatingIfNeeded: carry)
        }
        #expect(!curve.verify(signature, of: [], publicKey: try curve.publicKey(seed: seed)))
    }

    /// Under a key of small order, R = the identity and S = 0 signs a good share of all messages.
    @Test(arguments: [
        (
            EdwardsCurve.ed25519,
            [[0] + zeros(31), [1] + zeros(31), [0xEC] + allOnes(30) + [0x7F], [0xEE] + allOnes(30) + [0x7F]]
        ),
        (.ed448, ed448SmallOrder + ed448SmallOrder.map { $0.flipped(at: 56, mask: 0x80) }),
    ])
    func refusesKeysOfSmallOrder(curve: EdwardsCurve, keys: [[UInt8]]) {
        let signature = [1] + zeros(2 * curve.keySize - 1)
        for key in keys {
            #expect((0..<16).allSatisfy { !curve.verify(signature, of: [$0], publicKey: key) })
        }
    }

    /// Points with y = 3, y = 4, x = 3 and x = 4, which make libgcrypt end the process.
    @Test(arguments: [
        [3] + zeros(56), [4] + zeros(56),
        hex(
            """
            a903dc77cf2d847426f8e9f65898c6106adfd38bac3282684c13adc96724d4b6
            bec73566a94e708a86849d4fa814e54828a0e7133b2f3bd680
            """),
        hex(
            """
            53678a865021e849ac793018f6689f9ba401ea32617eaa1d05df05b83f4b54ec
            bae2cf9f46d6df341cc7bd1bb0caad2b2f30e0e05f37c71400
            """),
    ])
    func survivesCraftedKeys(key: [UInt8]) throws {
        let signature = try EdwardsCurve.ed448.sign([], seed: SecretBytes(counting(57)))
        #expect(!EdwardsCurve.ed448.verify(signature, of: [], publicKey: key))
        #expect(!EdwardsCurve.ed448.verify(key + zeros(57), of: [], publicKey: key))
    }

    /// y = 0, 1, p - 1, p and p + 1.
    static let ed448SmallOrder: [[UInt8]] = [
        zeros(57), [1] + zeros(56), hex("fe" + allOnes(27).hex + "fe" + allOnes(27).hex + "00"),
        hex(allOnes(28).hex + "fe" + allOnes(27).hex + "00"), hex(zeros(28).hex + allOnes(28).hex + "00"),
    ]
}
