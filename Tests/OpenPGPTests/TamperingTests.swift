import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct TamperingTests {
    let text = "Meet at noon.".bytes

    @Test(arguments: [Person.Kind.universal, .advanced]) func aChangedOrCutMessageReleasesNothing(kind: Person.Kind)
        throws
    {
        let ann = try Person(kind)
        let message = try ann.encrypt(text)
        let start = try Packet.all(in: message)[0].bytes.count
        for index in message.indices {
            let changed = Reading(message.flipped(at: index, mask: 0x10), with: ann.decrypter)
            // A session key packet has a few bits that mean nothing.
            #expect(changed.error != nil && changed.output.isEmpty || index < start && changed.output == text)
            let cut = Reading(Array(message.prefix(index)), with: ann.decrypter)
            #expect(cut.error != nil && cut.output.isEmpty)
        }
    }

    @Test func version1HoldsEverythingUntilItsCodeHolds() throws {
        let key = try SessionKey.random()
        let message = try key.container(Packet.literal(Random.bytes(1_000_000)).bytes)
        let reading = Reading(message.flipped(at: message.count - 1), with: key.decrypter, resources: .threaded)
        #expect(reading.error == .decryptionFailed && reading.output.isEmpty)
    }

    @Test func version1ReportsNothingAboutUnauthenticatedContents() throws {
        let key = try SessionKey.random()
        for contents in [[0, 0], Packet(.compressedData, [1, 0xFF]).bytes, Packet(.compressedData, [99]).bytes] {
            let message = try key.container(contents + repeated([0], 2000))
            #expect(Reading(message, with: key.decrypter).error != .decryptionFailed)
            let changed = message.flipped(at: message.count - 1)
            #expect(Reading(changed, with: key.decrypter, pieces: 100).error == .decryptionFailed)
        }
    }

    @Test func anInnerLayerAsksForNothingUntilTheOuterCodeHolds() throws {
        let data = Random.bytes(5000)
        let key = try SessionKey.random(.aes192)
        let message = try key.container(Encrypter(password: "pw", preferences: .version1).encrypt(data))
        let packet = Packet.password(.simple(.sha256), cipher: .aes256).body.array
        let derived = try StringToKey.simple(.sha256).deriveKey(from: "outer".secret, for: .aes256, .inline)
        let sealed = try CFB(.aes256, key: derived).encrypt([key.encoded.block]).array
        let whole = Packet(.symmetricKeyEncryptedSessionKey, packet + sealed).bytes + message
        var answers: [String] = []
        var decrypter = DecryptionKeys()
        decrypter.askPassword = { _ in answers.popLast()?.secret }

        answers = ["pw", "outer"]
        #expect(try Reading(whole, with: decrypter, pieces: 100).plaintext() == data)
        answers = ["pw", "outer"]
        #expect(Reading(whole.flipped(at: whole.count - 1), with: decrypter, pieces: 100).error == .decryptionFailed)
        #expect(answers == ["pw"])
    }

    @Test func version2ReleasesOnlyChunksThatHoldAndNoticesMissingOnes() throws {
        let key = try SessionKey.random()
        let data = Random.bytes(3000)
        let body = try Packet.all(in: key.container(Packet.literal(data).bytes, mode: .ocb))[0].body.array
        let (start, end) = (36 + 30 * 80, 36 + 31 * 80)
        let (before, chunk, after) = (Array(body[..<start]), Array(body[start..<end]), Array(body[end...]))
        for damaged in [before, before + after, before + chunk.flipped(at: 0) + after, before + body.suffix(16)] {
            let reading = Reading(Packet(.integrityProtectedData, damaged).bytes, with: key.decrypter, pieces: 80)
            #expect(reading.error == .decryptionFailed)
            #expect(data.starts(with: reading.output) && reading.output.count <= 30 * 64)
        }
    }

    @Test(arguments: [Person.Kind.rsa(version: 4), .rsa(version: 6), .universal, .advanced])
    func aBadSessionKeyLooksLikeAChangedMessage(kind: Person.Kind) throws {
        let ann = try Person(kind)
        let (ours, other) = try (Packet.all(in: ann.encrypt(text)), Packet.all(in: ann.encrypt(text)))
        let good = ours[0].bytes
        let short = Packet(ours[0].type, ours[0].body.dropLast(5)).bytes
        for packet in [good.flipped(at: good.count - 1), good.flipped(at: 50), short, other[0].bytes] {
            #expect(Reading(packet + ours[1].bytes, with: ann.decrypter).error == .decryptionFailed)
        }
    }

    /// Else the sender could put a guess before a packet of his own, and learn from success that its padding was bad.
    @Test func aSecondPacketIsNoOracleForRSAPadding() throws {
        let ann = try Person(.rsa(version: 4))
        let message = try ann.encrypt(text)
        let wellPadded = try Packet.all(in: ann.encrypt(text))[0].bytes
        for guess in [wellPadded, wellPadded.flipped(at: 50)] {
            #expect(Reading(guess + message, with: ann.decrypter).error == .decryptionFailed)
        }
    }

    @Test func refusesWhatIsNotProtected() throws {
        let key = try SessionKey.random()
        let literal = Packet.literal(text).bytes
        let unprotected = Packet(.symmetricallyEncryptedData, Random.bytes(50)).bytes
        #expect(Reading(unprotected, with: key.decrypter).error == .noIntegrityProtection)
        for message in try [literal, literal + key.container(literal), key.container(literal) + literal] {
            let reading = Reading(message, with: key.decrypter)
            #expect(reading.error != nil && reading.output.isEmpty)
        }
    }

    /// Whatever is done to a signed message, no other text passes as signed, and nothing traps.
    @Test(arguments: [Person.Kind.universal, .curve25519(version: 6), .rsa(version: 4)])
    func mutatedMessagesForgeNothing(kind: Person.Kind) throws {
        let ann = try Person(kind)
        let signers = Signers(keys: [ann.primary], time: day(1), threads: SingleThread())
        let signed = try written(text) { try signers.inline(to: $0) }
        let key = try SessionKey.random()
        var random = SeededRandom(seed: 1)
        for round in 0..<300 {
            let mutated = random.mutated(round % 2 == 0 ? signed : Packet.compressed(signed).bytes)
            let reading = round % 3 == 0 ? Reading(try key.container(mutated), with: key.decrypter) : Reading(mutated)
            let problems = (try? reading.problems(against: [ann.certificate])) ?? []
            #expect(!problems.contains(nil) || reading.output == text)
        }
    }

    @Test(arguments: [Person.Kind.universal, .advanced, .rsa(version: 4), .prime(oid: "2A8648CE3D030107", version: 4)])
    func mutatedKeysBindNothingNew(kind: Person.Kind) throws {
        let ann = try Person(kind)
        let secret = try ann.certificate.secretPackets(
            [ann.primary, ann.subkey], password: nil, cost: .cheapIterated, .inline)
        var random = SeededRandom(seed: 2)
        for round in 0..<200 {
            let mutated = random.mutated((round % 2 == 0 ? secret : ann.certificate.packets).encoded.array)
            for case .certificate(let parsed) in (try? KeyringReader.entries(in: mutated)) ?? [] {
                for packet in parsed.secrets { _ = try? packet.unlock(with: nil, .inline) }
                guard let valid = try? parsed.verified().validated(at: day(1)) else { continue }
                #expect(valid.fingerprint == ann.fingerprint)
                #expect(valid.userIDs.allSatisfy { $0.userID == Person.userID })
                #expect(valid.subkeys.allSatisfy { $0.key.body == ann.subkey.publicKey.body })
            }
        }
    }
}

extension SeededRandom {
    /// `bytes` with a stretch changed, removed, doubled or set to an extreme.
    fileprivate mutating func mutated(_ bytes: [UInt8]) -> [UInt8] {
        let start = number(in: 0...bytes.count - 1)
        let stretch = start..<min(bytes.count, start + number(in: 1...4))
        let replacements: [[UInt8]] = [
            self.bytes(stretch.count), [], repeated(Array(bytes[stretch]), 2), stretch.map { _ in 0 },
            stretch.map { _ in 0xFF },
        ]
        var result = bytes
        result.replaceSubrange(stretch, with: replacements[number(in: 0...4)])
        return result
    }
}
