import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct SigningTests {
    let ann: Person
    let bob: Person

    init() throws { (ann, bob) = try (Person(.universal), Person(.advanced)) }

    func signers(asText: Bool) -> Signers {
        Signers(
            keys: [ann.primary, bob.primary], format: asText ? .text : .binary, time: day(1), threads: SingleThread())
    }

    func problems(_ signatures: [DocumentSignature]) throws -> [SignatureProblem?] {
        let verifier = Verifier(now: day(2), [ann.certificate, bob.certificate])
        return try signatures.map { try verifier.verdict(on: $0).problem }
    }

    func problems(detached signatures: [UInt8], over text: String, pieces: Int = 100) throws -> [SignatureProblem?] {
        var detached = DetachedSignatures()
        try detached.read(MemorySource(signatures))
        return try problems(detached.over(ChoppedSource(text.bytes, largest: pieces), threads: SingleThread()))
    }

    @Test(arguments: [false, true]) func onlyTextSignaturesIgnoreLineEnds(asText: Bool) throws {
        let signatures = try written("a\nb\r\n".bytes, pieces: 1) { try signers(asText: asText).detached(to: $0) }
        let mismatch: [SignatureProblem?] = [.doesNotMatch, .doesNotMatch]
        #expect(try problems(detached: signatures, over: "a\nb\r\n") == [nil, nil])
        #expect(try problems(detached: signatures, over: "a\r\nb\n") == (asText ? [nil, nil] : mismatch))
        #expect(try problems(detached: signatures, over: "a \nb\r\n") == mismatch)
    }

    @Test(arguments: [1, 3, 100]) func readsSurplusCarriageReturnsBothWays(pieces: Int) throws {
        let document = "a\r\r\nb\r\rc\nd\r"
        for (hashed, holds) in [("a\r\r\nb\r\rc\r\nd\r", true), ("a\r\nb\r\rc\r\nd", true), ("a\r\nbc\r\nd", false)] {
            let signature = try ann.primary.signature(.text, over: hashed.bytes, at: day(1)).packet.bytes
            #expect(try problems(detached: signature, over: document, pieces: pieces) == [holds ? nil : .doesNotMatch])
        }
    }

    @Test(arguments: [false, true]) func inlineSignaturesCoverTheirData(asText: Bool) throws {
        let message = try written("a\nb\n".bytes) { try signers(asText: asText).inline(to: $0) }
        let reading = Reading(message, pieces: 1)
        #expect(try reading.plaintext().text == "a\nb\n")
        #expect(try problems(reading.outcome.get().signatures) == [nil, nil])
        #expect(try reading.problems(against: [ann.certificate]) == [nil, .unknownKey])
        var packets = try Packet.all(in: message)
        #expect(Reading(Array(packets.dropLast()).encoded.array).error != nil)
        packets[2] = .literal("other".bytes)
        #expect(
            try problems(Reading(packets.encoded.array).outcome.get().signatures) == [.doesNotMatch, .doesNotMatch])
    }

    @Test func cleartextSurvivesARoundTrip() throws {
        let message = try written("- a  \nb".bytes) { try signers(asText: true).cleartext(to: $0) }
        guard case .cleartext(let reader) = try InputReader(MemorySource(message)).next() else {
            throw OpenPGPError.notText
        }
        let output = MemorySink()
        let signatures = try SpooledMessage(reader, .inline).read(
            into: Quarantine(output, isProvisional: true, .inline))
        #expect(try problems(signatures) == [nil, nil])
        #expect(output.contents.text == "- a\nb")
    }

    @Test func theUnsignedTextMarkCannotChangeBinaryData() throws {
        let data = "a\r\n".bytes
        let signature = try ann.primary.signature(.binary, over: data, at: day(1)).packet
        #expect(try Reading([signature, .literal(data, format: "t")].encoded.array).plaintext() == data)
    }

    @Test func skipsFillerAndSignaturesOfUnknownVersions() throws {
        let signature = try ann.primary.signature(.binary, over: [1], at: day(1)).packet
        let packets: [Packet] = [
            Packet(.marker, "PGP".bytes), Packet(.signature, [9]), signature, Packet(PacketType(40), [0]),
            .compressed(Packet.literal([1]).bytes), Packet(.padding, [0]),
        ]
        let found = try Reading(packets.encoded.array).problems(against: [ann.certificate])
        #expect(found == [.unreadable(.unsupportedVersion("a version 9 signature")), nil])
        #expect(Reading((packets + [Packet(PacketType(39), [0])]).encoded.array).error != nil)
    }

    @Test func aMessageThatWasPassedOnIsNotBelieved() throws {
        let signed = try written([1]) {
            try signers(asText: false).inline(to: $0, intendedFor: [bob.primary.publicKey])
        }
        let certificates = [ann.certificate, bob.certificate]
        let refused: [SignatureProblem?] = [.meantForOthers, .meantForOthers]
        for (reader, expected) in [(bob, [nil, nil]), (ann, refused)] {
            let key = try SessionKey.random()
            let packet = try PublicKeyEncryptedSessionKey.packet(for: reader.subkey.publicKey, holding: key)
            let reading = Reading(try packet.bytes + key.container(signed), with: reader.decrypter)
            #expect(try reading.problems(against: certificates) == expected)
        }
        #expect(try Reading(signed).problems(against: certificates) == refused)
        let report = try Reading(bob.encrypt([1], signedBy: [ann.primary]), with: bob.decrypter).outcome.get()
        #expect(try report.signatures[0].parsed.get().intendedRecipients == [bob.fingerprint])
    }

    @Test func namesDataOfAnotherKind() throws {
        let signature = try ann.primary.signature(.binary, over: [], at: day(1)).packet.bytes
        #expect(Reading(signature).error == .unexpected(.detachedSignature, wanted: .signedMessage))
        #expect(Reading(ann.certificate.packets.encoded.array).error == .unexpected(.publicKey, wanted: .message))
        #expect(throws: OpenPGPError.unexpected(.encryptedMessage, wanted: .key)) {
            try KeyringReader.entries(in: ann.encrypt([]))
        }
    }

    @Test(arguments: ["80", "C080", "E08080", "EDA080", "F4908080", "E282", "C341"])
    func textMustBeUTF8(encoding: String) throws {
        #expect(try written("aü€😀".bytes, pieces: 1) { $0.requiringUTF8() } == "aü€😀".bytes)
        #expect(throws: OpenPGPError.notText) { try written(hex(encoding), pieces: 1) { $0.requiringUTF8() } }
    }
}
