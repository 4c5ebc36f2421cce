import Primitives
import TestSupport
import Testing
import Transparency

@Suite struct VRFTests {
    struct Vector {
        let seed: String
        let publicKey: String
        let input: String
        let proof: String
        let output: String
    }

    /// Examples 16 to 18 of draft-irtf-cfrg-vrf-15, which became RFC 9381.
    static let vectors = [
        Vector(
            seed: "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60",
            publicKey: "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a", input: "",
            proof: """
                8657106690b5526245a92b003bb079ccd1a92130477671f6fc01ad16f26f723f26f8a57ccaed74ee
                1b190bed1f479d9727d2d0f9b005a6e456a35d4fb0daab1268a1b0db10836d9826a528ca76567805
                """,
            output: """
                90cf1df3b703cce59e2a35b925d411164068269d7b2d29f3301c03dd757876ff
                66b71dda49d2de59d03450451af026798e8f81cd2e333de5cdf4f3e140fdd8ae
                """),
        Vector(
            seed: "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb",
            publicKey: "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c", input: "72",
            proof: """
                f3141cd382dc42909d19ec5110469e4feae18300e94f304590abdced48aed5933bf0864a62558b3e
                d7f2fea45c92a465301b3bbf5e3e54ddf2d935be3b67926da3ef39226bbc355bdc9850112c8f4b02
                """,
            output: """
                eb4440665d3891d668e7e0fcaf587f1b4bd7fbfe99d0eb2211ccec90496310eb
                5e33821bc613efb94db5e5b54c70a848a0bef4553a41befc57663b56373a5031
                """),
        Vector(
            seed: "c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7",
            publicKey: "fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025", input: "af82",
            proof: """
                9bc0f79119cc5604bf02d23b4caede71393cedfbb191434dd016d30177ccbf8096bb474e53895c36
                2d8628ee9f9ea3c0e52c7a5c691b6c18c9979866568add7a2d41b00b05081ed0f58ee5e31b3a970e
                """,
            output: """
                645427e5d00c62a23fb703732fa5d892940935942101e456ecca7bb217c61c45
                2118fec1219202a0edcf038bb6373241578be7217ba85a2687f7a0310b2df19f
                """),
    ]

    @Test(arguments: vectors)
    func thePublishedVectorsAreMadeAndVerified(vector: Vector) throws {
        let key = try VRF.SecretKey(seed: SecretBytes(hex(vector.seed)))
        let expected = VRF.Evaluation(output: hex(vector.output), proof: hex(vector.proof))
        #expect(key.publicKey == VRF.PublicKey(hex(vector.publicKey)))
        #expect(try key.evaluate(hex(vector.input)) == expected)
        #expect(key.publicKey.verifies(expected, of: hex(vector.input)))
    }

    @Test func everyEvaluationVerifiesForItsKeyAndInputAlone() throws {
        var random = SeededRandom(seed: 1)
        let other = try VRF.SecretKey(seed: seed(1)).publicKey
        for count in 0..<50 {
            let (key, input) = (try VRF.SecretKey(seed: SecretBytes(random.bytes(32))), random.bytes(count))
            let evaluation = try key.evaluate(input)
            #expect(key.publicKey.verifies(evaluation, of: input))
            #expect(!key.publicKey.verifies(evaluation, of: input + [0]) && !other.verifies(evaluation, of: input))
        }
    }

    @Test func noOtherProofOrOutputVerifies() throws {
        let key = try VRF.SecretKey(seed: seed(1))
        let good = try key.evaluate([])
        var carry = 0
        let order = hex("edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010")
        let sPlusOrder = zip(good.proof[48...], order).map {
            carry = carry >> 8 + Int($0) + Int($1)
            return UInt8(truncatingIfNeeded: carry)
        }
        var proofs = good.proof.indices.map { good.proof.flipped(at: $0) }
        proofs += [Array(good.proof[..<48]) + sPlusOrder, Array(good.proof.dropLast()), good.proof + [0], []]
        proofs.append(Array(good.proof[..<32]) + [UInt8](repeating: 0, count: 48))
        for proof in proofs { #expect(!key.publicKey.verifies(.init(output: good.output, proof: proof), of: [])) }
        #expect(!key.publicKey.verifies(.init(output: good.output.flipped(at: 63), proof: good.proof), of: []))
    }

    /// Points of order 1, 2, 4 and 8, under which one input would have many outputs, and what is no point.
    @Test(arguments: [
        "0100000000000000000000000000000000000000000000000000000000000000",
        "ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
        "0000000000000000000000000000000000000000000000000000000000000000",
        "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
        "0200000000000000000000000000000000000000000000000000000000000000", "01",
    ])
    func aWeakKeyIsRefused(key: String) {
        #expect(VRF.PublicKey(hex(key)) == nil)
        #expect(Edwards25519.Point(clearingCofactorOf: hex(key)) == nil)
    }
}
