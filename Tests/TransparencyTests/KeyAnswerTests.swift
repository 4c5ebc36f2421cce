import Primitives
import TestSupport
import Testing
import Transparency

@Suite struct KeyAnswerTests {
    let vrfKey: VRF.SecretKey
    let answer: KeyAnswer

    init() throws {
        vrfKey = try VRF.SecretKey(seed: seed(9))
        let address = try vrfKey.evaluate("ann@example.org".bytes)
        let openings = [Opening("first".bytes), Opening("second".bytes)]
        let tree = SampleTree([vrfKey.publicKey.leaf] + openings.map { $0.leaf(for: address) })
        answer = try KeyAnswer(
            address: address, checkpoint: Checkpoint(tree.head(size: 3), signedBy: signer()),
            entries: [1, 2].map {
                try .init(index: $0, opening: openings[$0 - 1], path: tree.inclusionPath(of: $0, size: 3))
            })
    }

    @Test func anAnswerReadsBackAndHoldsForItsAddressInAnyCase() throws {
        #expect(try KeyAnswer(answer.encoded) == answer)
        let policy = try LogPolicy(key: signer().verifier)
        try answer.verify(for: "Ann@Example.ORG", vrfKey: vrfKey.publicKey, under: policy)
        #expect(throws: ProofError.wrongAddress) {
            try answer.verify(for: "bob@example.org", vrfKey: vrfKey.publicKey, under: policy)
        }
    }

    @Test func onlyEntryZeroReadsAsAKey() throws {
        let leaf = vrfKey.publicKey.leaf
        #expect(try VRF.PublicKey(leaf: leaf) == vrfKey.publicKey)
        for other in [
            [], leaf + [10], leaf.flipped(at: leaf.count - 1), answer.entries[0].opening.leaf(for: answer.address),
        ] {
            #expect(throws: ProofError.notAKeyLog) { try VRF.PublicKey(leaf: other) }
        }
    }

    @Test func aByteCannotMoveBetweenTheSaltAndTheCertificate() throws {
        let opening = answer.entries[0].opening
        let encode: ([UInt8]) -> String = { Base64.standard.encode($0) }
        let text = try answer.encoded.text.changing(encode(opening.salt), to: encode(opening.salt + "f".bytes))
            .changing(encode("first".bytes), to: encode("irst".bytes))
        expectMalformed { try KeyAnswer(text.bytes) }
    }

    @Test(arguments: [
        ("index 2", "index 1"), ("index 1", "index 0"), ("\\n3\\n", "\\n4\\n"), ("vrfProof", "proof"), ("keys", "k"),
    ])
    func anAnswerThatDoesNotHangTogetherIsMalformed(old: String, new: String) throws {
        let text = try answer.encoded.text.changing(old, to: new)
        expectMalformed { try KeyAnswer(text.bytes) }
    }

    @Test func aRequestIsAnyJSONWithAnAddress() throws {
        let text = #" { "later" : [ 1.5e3, true, null, {} ], "address": "\u00e9\ud83d\ude00\/\\\"\t@x" } "#
        let request = try KeyRequest(text.bytes)
        #expect(request.address == "é😀/\\\"\t@x")
        #expect(try KeyRequest(request.encoded) == request)
    }

    @Test(arguments: [
        "", "[]", "{}", #"{"address": 1}"#, #"{"address": "a"} x"#, #"{"address": "a",}"#, #"{"address": "a"#,
        #"{"address": "a", "address": "b"}"#, #"{"address": "\ud83d"}"#, #"{"address": "\x"}"#, #"{"address": "\u12"#,
        "{\"address\": \"\n\"}", #"{"address": "a", "b": nil}"#, #"{"address": "a", "b": [,]}"#,
        String(repeating: "[", count: 100),
    ])
    func anythingElseIsNoRequest(text: String) { expectMalformed { try KeyRequest(text.bytes) } }
}
