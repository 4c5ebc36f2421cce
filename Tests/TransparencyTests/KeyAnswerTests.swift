import Primitives
import StrictJSON
import TestSupport
import Testing
import Transparency

private let json = StrictJSONCoder()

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
        #expect(try KeyAnswer(answer.encoded(json: json), json: json) == answer)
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
        let text = try answer.encoded(json: json).text.changing(
            encode(opening.salt), to: encode(opening.salt + "f".bytes)
        )
        .changing(encode("first".bytes), to: encode("irst".bytes))
        expectMalformed { try KeyAnswer(text.bytes, json: json) }
    }

    @Test(arguments: [
        ("index 2", "index 1"), ("index 1", "index 0"), ("\\n3\\n", "\\n4\\n"), ("vrfProof", "proof"), ("keys", "k"),
    ])
    func anAnswerThatDoesNotHangTogetherIsMalformed(old: String, new: String) throws {
        let text = try answer.encoded(json: json).text.changing(old, to: new)
        expectMalformed { try KeyAnswer(text.bytes, json: json) }
    }

    @Test func aRequestIsAnyJSONWithAnAddress() throws {
        let text = #" { "later" : [ 1.5e3, true, null, {} ], "address": "\u00e9\ud83d\ude00\/\\\"\t@x" } "#
        let request = try KeyRequest(text.bytes, json: json)
        #expect(request.asked == ["é😀/\\\"\t@x"])
        #expect(try KeyRequest(json.encode(request), json: json) == request)
    }

    @Test(arguments: [
        "", "[]", "{}", #"{"address": 1}"#, #"{"address": "a"} x"#, #"{"address": "a",}"#, #"{"address": "a"#,
        #"{"address": "a", "address": "b"}"#, #"{"address": "\ud83d"}"#, #"{"address": "\x"}"#, #"{"address": "\u12"#,
        "{\"address\": \"\n\"}", #"{"address": "a", "b": nil}"#, #"{"address": "a", "b": [,]}"#,
        String(repeating: "[", count: 100),
    ])
    func anythingElseIsNoRequest(text: String) { expectMalformed { try KeyRequest(text.bytes, json: json) } }

    @Test(arguments: [
        #""\u0061ddress": "b""#, #""b": 1, "b": 1"#, #""b": [{"c/": 1, "c\/": 2}]"#, #""b": {"c": {}, "c": 1}"#,
        #""b": "\\", "b": 1"#, #""b": [1, ]"#, #""b": "c": 1"#, "\"b\": \"\t\"",
    ])
    func aFaultInAnUnknownMemberSpoilsTheRequest(members: String) {
        expectMalformed { try request(with: members) }
    }

    @Test func aNameMayRecurInOtherObjectsAndInStrings() throws {
        #expect(try request(with: #""b": [{"address": 1}, {"address": "\", \"b\": [,]"}], "c": "b""#).asked == ["a"])
    }

    @Test func depthAndTheNumberOfValuesAreLimited() throws {
        func nested(_ depth: Int) -> String {
            #""b": "# + String(repeating: "[", count: depth) + String(repeating: "]", count: depth)
        }
        func listed(_ count: Int) -> String {
            #""b": ["# + repeatElement("[]", count: count).joined(separator: ",") + "]"
        }
        #expect(try request(with: nested(15)).asked == ["a"] && request(with: listed(65_532)).asked == ["a"])
        expectMalformed { try request(with: nested(16)) }
        expectMalformed { try request(with: listed(65_533)) }
    }

    @Test func onlyUTF8IsRead() {
        let bytes = #"{"address": "a"}"#.bytes
        for other in [
            bytes.flatMap { [$0, 0] }, [0xEF, 0xBB, 0xBF] + bytes, #"{"address": ""#.bytes + [0xFF, 0x22, 0x7D],
        ] {
            expectMalformed { try KeyRequest(other, json: json) }
        }
    }

    /// Signatures cover these strings, so they must not be normalized.
    @Test(arguments: ["\u{FEFF}a", "e\u{301}", "\u{212B}", "\u{2028}\u{7F}\0"])
    func aStringKeepsItsBytes(text: String) throws {
        #expect(try KeyRequest(json.encode(KeyRequest([text])), json: json).asked.map(\.bytes) == [text.bytes])
    }

    @Test func anAnswerIsWrittenCompactlyWithItsNamesInOrder() throws {
        let empty = KeyAnswer(address: .init(output: [0xFF], proof: [0]), checkpoint: answer.checkpoint, entries: [])
        let note = answer.checkpoint.note.bytes.text.replacing("\n", with: #"\n"#)
        let expected = #"{"checkpoint":"\#(note)","keys":[],"vrfHash":"/w==","vrfProof":"AA=="}"#
        #expect(try empty.encoded(json: json) == expected.bytes)
    }

    @Test(arguments: [0, 1, 48 << 10, 48 << 10 + 1, 100_000, 2 << 20 + 2])
    func anEntryOfAnySizeReadsBack(size: Int) throws {
        let opening = Opening((0..<size).map { UInt8(truncatingIfNeeded: $0 % 251) })
        let large = KeyAnswer(
            address: answer.address, checkpoint: answer.checkpoint,
            entries: [
                .init(index: 1, opening: Opening(withdrawing: [1, 2]), path: []),
                .init(index: 2, opening: opening, path: []),
            ])
        #expect(try KeyAnswer(large.encoded(json: json), json: json) == large)
    }

    @Test func aWithdrawalNamesItsKey() {
        #expect(Opening(withdrawing: [0xAB, 0xCD]).content == "withdrawn ABCD\n".bytes)
        #expect(Opening(withdrawing: [0xAB, 0xCD]).withdrawnKey == [0xAB, 0xCD])
        for other in ["", "withdrawn ", "withdrawn ABCD", "withdrawn AB CD\n", " withdrawn ABCD\n"] {
            #expect(Opening(other.bytes).withdrawnKey == nil)
        }
    }

    @Test func aRenewalDoesNotMoveAKeyAndAWithdrawalDoes() {
        var bindings = Bindings<String>()
        for key in ["a", "b", "a"] { bindings.list(key) }
        #expect(bindings.listed == ["a", "b"])
        bindings.withdraw("a")
        #expect(bindings.listed == ["b"] && bindings.withdrawn == ["a"])
        bindings.list("a")
        #expect(bindings.listed == ["b", "a"] && bindings.withdrawn == [])
    }

    private func request(with members: String) throws -> KeyRequest {
        try KeyRequest(#"{"address": "a", \#(members)}"#.bytes, json: json)
    }
}

@Suite struct StrictJSONTests {
    private func reads(_ bytes: [UInt8]) -> Bool { (try? json.decode([String: String].self, from: bytes)) != nil }

    @Test func aNameMayHave256Bytes() throws {
        let longest = String(repeating: "\u{301}", count: 128)
        #expect(try reads(json.encode([longest: "a"])))
        #expect(try !reads(json.encode(["a" + longest: "a"])))
    }

    @Test func evenAMemberThatIsIgnoredMustBeUTF8() {
        struct Nothing: Decodable {}
        func ignores(_ byte: UInt8) -> Bool {
            (try? json.decode(Nothing.self, from: Array(#"{"x":""#.utf8) + [byte] + Array(#""}"#.utf8))) != nil
        }
        #expect(ignores(0x41) && !ignores(0xFF))
    }
}
