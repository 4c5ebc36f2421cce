import Primitives
import TestSupport
import Testing
import Transparency

@Suite struct NoteTests {
    let tree = SampleTree(size: 5)
    let key: VerifierKey
    let checkpoint: Checkpoint
    let proof: LogProof
    var leaf: MerkleHash { MerkleHash(leaf: tree.entries[2]) }

    init() throws {
        key = try signer().verifier
        checkpoint = try Checkpoint(tree.head(size: 5), signedBy: signer())
        proof = try LogProof(index: 2, path: tree.inclusionPath(of: 2, size: 5), checkpoint: checkpoint)
    }

    @Test func theExampleOfTheSpecificationVerifies() throws {
        let key = try VerifierKey("example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k")
        let signature = "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM="
        let note = try SignedNote("This is an example message.\n\n— example.com/foo \(signature)\n".bytes)
        #expect(try note.isSigned(by: key))
    }

    @Test func aVerifierKeyReadsBackAndMustFitItsID() throws {
        #expect(try VerifierKey(key.description) == key)
        for text in ["", "a+b", "other" + key.description, key.description + "AAAA", "+00000000+AQ=="] {
            expectMalformed("\(text)") { try VerifierKey(text) }
        }
        #expect(throws: ProofError.unsupportedKey(name: "w", type: 6)) { try VerifierKey("w+00000000+Bg==") }
    }

    @Test func theTextEndsAtTheLastEmptyLine() throws {
        let note = try signer().sign("one\n\ntwo\n".bytes)
        #expect(try note.text.text == "one\n\ntwo\n" && note.isSigned(by: key))
    }

    @Test func aProofReadsBackWithAndWithoutExtraData() throws {
        #expect(try LogProof(proof.encoded) == proof)
        let text = try proof.encoded.text.changing("index", to: "extra aGk=\nindex")
        let read = try LogProof(text.bytes)
        #expect(read.extra == "hi".bytes && read.encoded == text.bytes)
        #expect(try read.verify(leaf, under: LogPolicy(key: key, origin: "log.example")) == 0)
    }

    @Test func eachKindOfFailureHasItsOwnError() throws {
        let policy = LogPolicy(key: key)
        #expect(throws: ProofError.notIncluded(index: 2)) { try proof.verify(MerkleHash(leaf: [0]), under: policy) }
        let rewritten = try LogProof(proof.encoded.text.changing("\n5\n", to: "\n6\n").bytes)
        #expect(throws: ProofError.badSignature(by: key.label)) { try rewritten.verify(leaf, under: policy) }
        for other in try [signer(2).verifier, signer(named: "other.example").verifier] {
            #expect(throws: ProofError.notSigned(by: other.label)) {
                try proof.verify(leaf, under: LogPolicy(key: other))
            }
        }
        #expect(throws: ProofError.wrongOrigin("log.example", expected: "other")) {
            try proof.verify(leaf, under: LogPolicy(key: key, origin: "other"))
        }
    }

    @Test(arguments: [
        ("@v1", "@v2"), ("index 2", "index 02"), ("index 2", "index +2"), ("index 2", "index -2"), ("index 2\n", ""),
        ("index 2", "index 9223372036854775808"), ("index", "extra *\nindex"), ("index 2", "index 2\nextra aGk="),
        ("=\n", "\n"), ("=\n", "=\r\n"), ("\n\n", "\n"), ("\n5\n", "\n05\n"), ("\n5\n", "\n"), ("\n5\n", "\n\n5\n"),
        ("\n\n—", "\n—"), ("\n\n—", "\n\n\n—"), ("— ", "- "), ("— log", "— log+"), ("— log.example", "— "),
        ("log.e", "log\te"),
    ])
    func aMalformedProofIsRefusedAsSuch(old: String, new: String) throws {
        let text = try proof.encoded.text.changing(old, to: new)
        expectMalformed { try LogProof(text.bytes) }
    }

    @Test func noCutOrChangedBitLeavesAProofGood() {
        let bytes = proof.encoded
        for index in bytes.indices {
            for spoiled in [Array(bytes[..<index]), bytes.flipped(at: index), bytes.flipped(at: index, mask: 0x80)] {
                #expect(throws: ProofError.self) { try LogProof(spoiled).verify(leaf, under: LogPolicy(key: key)) }
            }
        }
    }

    @Test func unknownSignaturesAreIgnoredUpToALimit() throws {
        let line = "— log.example \(Base64.standard.encode([UInt8](repeating: 7, count: 2432)))\n"
        let crowded = try Checkpoint(checkpoint.note.bytes + String(repeating: line, count: 99).bytes)
        #expect(try LogPolicy(key: key).check(crowded) == 0)
        expectMalformed { try Checkpoint(crowded.note.bytes + line.bytes) }
    }

    @Test func theQuorumCountsEachWitnessOnce() throws {
        let witnesses = try [Witness(2, named: "a"), Witness(3, named: "b"), Witness(2, named: "a-again")]
        let policy = LogPolicy(key: key, witnesses: witnesses.map(\.key), quorum: 2)
        let once = try witnesses[0].cosign(checkpoint)
        for short in try [
            once, witnesses[0].cosign(once), witnesses[2].cosign(once), Witness(4, named: "b").cosign(once),
        ] {
            #expect(throws: ProofError.tooFewWitnesses(1, of: 2, needed: 2)) { try policy.check(short) }
        }
        #expect(try policy.check(witnesses[1].cosign(once)) == 2)
    }

    @Test func aKnownWitnessWithABadCosignatureSpoilsTheCheckpoint() throws {
        let witness = try Witness(2, named: "a")
        let good = try witness.cosign(checkpoint)
        for bad in try [witness.cosign(good, claiming: 1), witness.cosign(good, at: 1 << 63)] {
            #expect(throws: ProofError.badSignature(by: witness.key.label)) {
                try LogPolicy(key: key, witnesses: [witness.key], quorum: 1).check(bad)
            }
            #expect(try LogPolicy(key: key).check(bad) == 0)
        }
    }
}
