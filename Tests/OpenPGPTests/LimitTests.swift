import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct LimitTests {
    let ann: Person
    let literal = Packet.literal([1]).bytes

    init() throws { ann = try Person() }

    func read(adding packets: [Packet]) throws -> ParsedCertificate {
        try ParsedCertificate(ann.certificate.packets + packets)
    }

    /// Copies of the subkey's binding that pass the check of the digest's first bytes, and differ in their value.
    func forgedBindings(_ count: Int) throws -> [Packet] {
        let binding = ann.certificate.components[2].selfSignatures[0]
        let start = binding.packet.body.dropLast(binding.value.count).array
        return (0..<count).map { Packet(.signature, start + $0.bigEndianBytes(2)) }
    }

    @Test func nesting() throws {
        let deepest = (0..<8).reduce(literal) { inner, _ in Packet.compressed(inner).bytes }
        #expect(try Reading(deepest).plaintext() == [1])
        #expect(Reading(Packet.compressed(deepest).bytes).error == .overLimit(.nesting))
    }

    @Test func aClaimedPacketSizeIsRefusedUnread() {
        #expect(throws: OpenPGPError.overLimit(.packetSize)) { try Packet.all(in: hex("C6 FF 01000001")) }
        #expect(throws: OpenPGPError.truncated) { try Packet.all(in: hex("C6 FF 01000000")) }
    }

    @Test func ignoredPackets() {
        #expect(Reading(repeated([0xD5, 0], 10_000) + literal).error == nil)
        #expect(Reading(repeated([0xD5, 0], 10_001) + literal).error == .overLimit(.ignoredPackets))
    }

    @Test func certificateSize() {
        let picture = Packet(.userAttribute, [UInt8](repeating: 0, count: 11 << 20))
        #expect(throws: OpenPGPError.overLimit(.certificateSize)) { try read(adding: [picture, picture, picture]) }
    }

    @Test func componentsAreLimitedOnInputButNotOnceStored() throws {
        let userIDs = (0..<4094).map { Packet(.userID, $0.bigEndianBytes(2)) }
        #expect(try read(adding: Array(userIDs.dropLast())).components.count == 4096)
        #expect(throws: OpenPGPError.overLimit(.certificateComponents)) { try read(adding: userIDs) }
        #expect(try Certificate(authenticated: (ann.certificate.packets + userIDs).encoded).components.count == 4097)
    }

    @Test func selfSignatures() throws {
        #expect(throws: OpenPGPError.overLimit(.selfSignatures)) { try read(adding: forgedBindings(16_383)).verified() }
    }

    @Test func selfSignatureWork() throws {
        let picture = Packet(.userAttribute, [UInt8](repeating: 0, count: 8 << 20))
        let signatures = try (1...33).map {
            try ann.primary.signature(.positiveCertification, over: [], at: day($0)).packet
        }
        #expect(throws: OpenPGPError.overLimit(.selfSignatureWork)) {
            try read(adding: [picture] + signatures).verified()
        }
    }

    @Test func aFloodOfForeignSignaturesIsCutShortButShutsNoRevocationOut() throws {
        let eve = try Person()
        let foreign = try eve.primary.signature(.genericCertification, over: [], at: day(1)).packet
        let flood = Array(repeating: foreign, count: 16_400)
        let parsed = try read(adding: flood)
        #expect(parsed.omittedSignatures == 16)
        #expect(try parsed.verified().validated(at: day(2)).recipient().keys.count == 1)

        let revocation = try eve.certifier(on: 1).revocation(of: .primaryKey(eve.primary.publicKey), reason: .retired)
        let entries = try KeyringReader.entries(
            in: (ann.certificate.packets + flood + [revocation.packet]).encoded.array)
        guard case .revocation(let read)? = entries.last else { throw OpenPGPError.truncated }
        #expect(read.content == revocation.content)
    }

    @Test func aFloodDoesNotRestoreARevokedCertification() throws {
        let eve = try Person()
        let subject = Component(subject: .userID(Person.userID)).signedBytes(under: ann.primary.publicKey)
        let (certification, revocation) = try (
            eve.primary.signature(.genericCertification, over: subject, at: day(1)).packet,
            eve.primary.signature(.certificationRevocation, over: subject, at: day(2)).packet
        )
        let flood = (0..<16_400).map { Packet(.signature, [9] + $0.bigEndianBytes(2)) }
        let upToUserID = Array(ann.certificate.packets[..<3])
        let read = try ParsedCertificate(upToUserID + [certification] + flood + [revocation]).verified()
        #expect(
            [1, 2].map { read.isCertified(as: Person.userID, by: eve.certificate, at: day($0), now: day(9)) } == [
                true, false,
            ])
    }

    @Test func aFullCertificateMakesRoomForTheRevocationOfACertification() throws {
        let eve = try Person()
        let subject = Component(subject: .userID(Person.userID)).signedBytes(under: ann.primary.publicKey)
        func merging(_ packets: [Packet], into certificate: Certificate) -> Certificate {
            certificate.with(
                certificate.components + [Component(subject: .userID(Person.userID), foreignPackets: packets)]
            )
            .withinLimits
        }
        let filler =
            [Packet(PacketType(60), [UInt8](repeating: 0, count: (16 << 20) - 20_000))]
            + (0..<100).map { Packet(PacketType(60), [$0]) }
        let certification = try eve.primary.signature(.genericCertification, over: subject, at: day(1)).packet
        let full = merging([certification] + filler, into: ann.certificate)
        let revoked = merging(
            [try eve.primary.signature(.certificationRevocation, over: subject, at: day(2)).packet], into: full)
        #expect(
            [full, revoked, merging([certification], into: revoked)].map {
                $0.isCertified(as: Person.userID, by: eve.certificate, at: day(3), now: day(9))
            } == [true, false, false])
    }

    @Test func signaturesOnAMessage() throws {
        let signature = try ann.primary.signature(.binary, over: [1], at: day(1)).packet.bytes
        #expect(try Reading(repeated(signature, 256) + literal).outcome.get().signatures.count == 256)
        #expect(Reading(repeated(signature, 257) + literal).error == .overLimit(.messageSignatures))
        var detached = DetachedSignatures()
        #expect(throws: OpenPGPError.overLimit(.messageSignatures)) {
            try detached.read(MemorySource(repeated(signature, 257)))
        }
        let large = Packet(.signature, [UInt8](repeating: 9, count: 5 << 20)).bytes
        #expect(Reading(large + large + literal).error == .overLimit(.messageSignatureSize))
    }

    @Test func recipientsAndAttempts() throws {
        let data = try SessionKey.random().container(literal)
        let hidden = Packet(.publicKeyEncryptedSessionKey, [3] + repeated([0], 8) + [18]).bytes
        #expect(Reading(repeated(hidden, 10_001) + data, with: DecryptionKeys()).error == .overLimit(.recipients))
        #expect(Reading(repeated(hidden, 1024) + data, with: ann.decrypter).error == .decryptionFailed)
        #expect(Reading(repeated(hidden, 1025) + data, with: ann.decrypter).error == .overLimit(.secretKeyAttempts))
        let password = Packet(.symmetricKeyEncryptedSessionKey, [4, 7, 0, 8, 0]).bytes
        let guess = DecryptionKeys(password: "pw")
        #expect(Reading(repeated(password, 64) + data, with: guess).error == .wrongMessagePassword)
        #expect(Reading(repeated(password, 65) + data, with: guess).error == .overLimit(.passwordAttempts))
    }

    @Test func argon2IsRefusedBeforeItRuns() throws {
        func reading(passes: UInt8, exponent: UInt8, memory: Int) throws -> Reading {
            let packet = Packet.password(
                .argon2(salt: repeated([0], 16), passes: passes, lanes: 1, memoryExponent: exponent))
            return Reading(
                try packet.bytes + SessionKey.random().container(literal), with: DecryptionKeys(password: "pw"),
                resources: Resources(on: SingleThread(), memory: memory))
        }
        #expect(throws: CryptoError.notEnoughMemory(needed: 1 << 30, available: 5 << 28)) {
            try reading(passes: 1, exponent: 20, memory: 5 << 28).plaintext()
        }
        #expect(try reading(passes: 33, exponent: 20, memory: 4 << 30).error == .overLimit(.argon2Work))
        #expect(
            try reading(passes: 1, exponent: 255, memory: 1 << 30).error == .malformed("impossible Argon2 parameters"))
    }

    @Test func chunkSize() throws {
        let header = hex("D4 FF FFFFFFFF 01 07 02 28") + repeated([0], 15)
        let reader = PacketReader(EndlessSource(start: Block(header)))
        let plaintext = try EncryptedMessage(from: reader).plaintext(with: .random(), threads: SingleThread())
        #expect(throws: OpenPGPError.overLimit(.chunkSize)) { try plaintext.next() }
    }

    @Test func decompressedSize() {
        let contents = Packet.literal(repeated([0], 1000)).bytes
        let message = Packet.compressed(contents).bytes
        #expect(Reading(message, configure: { $0.options.maxDecompressed = contents.count }).error == nil)
        #expect(
            Reading(message, configure: { $0.options.maxDecompressed = 1000 }).error
                == .overLimit(.decompressedSize(1000)))
    }
}

/// `start`, and then one block of zeros over and over.
private final class EndlessSource: Source {
    private let zeros = Block([UInt8](repeating: 0, count: Block.preferredSize))
    private var start: Block?

    init(start: Block) { self.start = start }

    func next() -> Block? { start.take() ?? zeros }
}
