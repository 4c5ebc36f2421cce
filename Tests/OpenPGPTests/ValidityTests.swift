import Primitives
import TestSupport
import Testing

@testable import OpenPGP

/// Forms of certificates and signatures that no usual program writes, or that programs judge in different ways.
@Suite struct ValidityTests {
    private static func period(_ kind: Subpacket.Kind, days: Int) -> Subpacket {
        Subpacket(kind, Time(seconds: days * Time.secondsPerDay).octets)
    }

    private static func revoker(_ person: Person) -> Subpacket {
        Subpacket(.revocationKey, [0x80, person.primary.publicKey.algorithm.id] + person.fingerprint.bytes)
    }

    private func renew(_ person: inout Person, on number: Int, until expires: Time?) throws {
        person.certificate = try person.certifier(on: number).renewing(
            person.certificate, expires: expires, where: { _ in true }, secret: { _ in nil })
    }

    @Test(arguments: [Person.Kind.universal, .advanced])
    func aSignatureBetweenTwoRenewalsGoesByTheLatest(kind: Person.Kind) throws {
        var ann = try Person(kind, expires: day(30))
        try renew(&ann, on: 200, until: nil)
        #expect(
            try ann.problem(signingAt: day(40)) == .key(.expired(day(30))), "a renewal counts once its date has come")
        try renew(&ann, on: 60, until: day(70))
        #expect(try ann.problem(signingAt: day(40)) == nil)
        #expect(try ann.problem(signingAt: day(80)) == .key(.expired(day(70))))
        try renew(&ann, on: 90, until: day(35))
        #expect(try ann.problem(signingAt: day(40)) == .key(.expired(day(30))))
    }

    @Test func aDirectKeySignatureSpeaksAloneOnlyIfItStatesTheUses() throws {
        var ann = try Person(expires: day(30))
        let key = Component.Subject.primaryKey(ann.primary.publicKey)
        for subpackets in [[Self.revoker(try Person())], [Subpacket(.features, [1])]] {
            try ann.add(.directKey, over: key, subpackets)
            #expect(try ann.valid().primaryKey.expires == day(30))
            #expect(throws: KeyProblem.noSelfSignature) {
                try ann.certificate.filtered { $0.userID == nil }.validated(at: day(5))
            }
        }
        try ann.add(.directKey, over: key, on: 2, [.flags(.sign), Self.period(.keyExpirationTime, days: 20)])
        try ann.add(.directKey, over: key, on: 3, [Self.revoker(try Person())])
        #expect(try ann.valid().primaryKey.expires == day(20))
        #expect(try ann.certificate.filtered { $0.userID == nil }.validated(at: day(5)).primaryKey.expires == day(20))
    }

    @Test func revokingADirectKeySignatureCancelsItAndNotTheKey() throws {
        var ann = try Person(.advanced)
        let key = Component.Subject.primaryKey(ann.primary.publicKey)
        try ann.add(.certificationRevocation, over: key, on: 5)
        #expect(try ann.problem(signingAt: day(2)) == .key(.noSelfSignature))
        try ann.add(.directKey, over: key, on: 6, [.flags(.sign)])
        #expect(try ann.problem(signingAt: day(7)) == nil)
    }

    @Test func aBindingFromTheFutureBindsNothingYet() throws {
        var ann = try Person()
        ann.certificate = ann.certificate.filtered { !$0.isSubkey }
        try ann.add(.subkeyBinding, over: .subkey(ann.subkey.publicKey), on: 400, [.flags(.encrypt)])
        #expect(throws: KeyProblem.subkey(.notYetBound(day(400), now: day(100)))) { try ann.recipient() }
        #expect(try ann.recipient(on: 400).keys.count == 1)
    }

    @Test func aChangeOutlastsOneThatWasMadeUnderAClockThatRanAhead() throws {
        var ann = try Person()
        try renew(&ann, on: 500, until: day(600))
        try renew(&ann, on: 10, until: day(900))
        try renew(&ann, on: 20, until: day(800))
        for number in [20, 499, 501, 700] {
            #expect(try ann.valid(on: number).keys.map(\.expires) == [day(800), day(800)])
        }
    }

    @Test func consentEndsWithTheBackSignature() throws {
        var ann = try Person()
        let signer = try SecretKey.new(.ed25519Legacy)
        let subject = Component.Subject.subkey(signer.publicKey)
        let bytes = Component(subject: subject).signedBytes(under: ann.primary.publicKey)
        let back = try signer.signature(
            .primaryKeyBinding, over: bytes, at: day(0), [Self.period(.expirationTime, days: 9)])
        try ann.add(.subkeyBinding, over: subject, [.flags(.sign), Subpacket(embedding: back)])
        #expect(try ann.problem(signingAt: day(8), with: signer) == nil)
        #expect(try ann.problem(signingAt: day(9), with: signer) == .key(.subkey(.noBackSignature)))
        ann.certificate = try ann.certifier(on: 50).renewing(ann.certificate, expires: nil, where: \.isSubkey) { _ in
            signer
        }
        #expect(try ann.problem(signingAt: day(9), with: signer) == nil)
    }

    @Test func aRenewalRevivesNoUserIDAndPutsNoExpiryOnARevokersSignature() throws {
        var ann = try Person(expires: day(30))
        let (lapsed, lasting) = (UserID("old"), UserID("until day 61"))
        try ann.add(.positiveCertification, over: .userID(lapsed), [Self.period(.expirationTime, days: 2)])
        try ann.add(.positiveCertification, over: .userID(lasting), [Self.period(.expirationTime, days: 60)])
        let damaged = [Self.revoker(try Person()), Self.period(.keyExpirationTime, days: 30)]
        try ann.add(.directKey, over: .primaryKey(ann.primary.publicKey), on: 0, damaged)
        try renew(&ann, on: 10, until: nil)
        try renew(&ann, on: 20, until: day(500))
        #expect(try [lapsed, lasting].map(ann.valid(on: 60).binds) == [false, true])
        #expect(try !ann.valid(on: 61).binds(lasting))
        #expect(ann.certificate.components[0].selfSignatures.map { $0.keyValidityPeriod == nil } == [false, true])
        #expect(try ann.valid().primaryKey.expires == day(500))
    }

    @Test(arguments: [Person.Kind.universal, .advanced]) func onlyVersion6NeedsTheRightDigestPrefix(kind: Person.Kind)
        throws
    {
        func spoiled(_ packet: Packet) throws -> Packet {
            guard packet.type == .signature else { return packet }
            return Packet(
                .signature,
                packet.body.array.flipped(
                    at: try Signature(packet.body).hashedFields.count + (kind == .universal ? 2 : 4)))
        }
        let ann = try Person(kind)
        let revoked = try ann.certifier(on: 50).revoking(
            .primaryKey(ann.primary.publicKey), reason: .retired, in: ann.certificate)
        let read = try ParsedCertificate(revoked.packets.map(spoiled)).verified()
        #expect(
            kind == .universal
                ? read.packets.map(\.identity) == revoked.packets.map(\.identity) : !read.hasSelfSignature)
        let signature = try spoiled(ann.primary.signature(.binary, over: [1], at: day(1)).packet)
        for (data, matches) in [([1], kind == .universal), ([2] as [UInt8], false)] {
            let problems = try Reading(signature.bytes + Packet.literal(data).bytes).problems(against: [ann.certificate]
            )
            #expect(problems == [matches ? nil : .doesNotMatch])
        }
    }

    @Test(arguments: [HashAlgorithm.sha1, HashAlgorithm(11)]) func aDigestShorterThanTheCurveOnlyRevokes(
        hash: HashAlgorithm
    ) throws {
        let ann = try Person(.curve25519(version: 4))
        func signature(_ type: SignatureType) throws -> Packet {
            let bytes = ann.primary.publicKey.framed
            var fields = try ann.primary.signature(type, over: bytes, at: day(1)).hashedFields.array
            fields[3] = hash.id
            let digest = try hash.start().update(bytes + fields + [4, 0xFF] + fields.count.bigEndianBytes(4)).digest()
            let value = try EdwardsCurve.ed25519.sign(digest, seed: ann.primary.scalar())
            return Packet(.signature, fields + [0, 0] + digest.prefix(2) + value)
        }
        let read = try ParsedCertificate(ann.certificate.packets + [signature(.directKey), signature(.keyRevocation)])
            .verified()
        #expect(read.components[0].selfSignatures.map(\.type) == [.keyRevocation])
    }

    @Test func aReasonThatIsMeantForUserIDsIsHardOnAKey() throws {
        var ann = try Person()
        try ann.add(
            .keyRevocation, over: .primaryKey(ann.primary.publicKey), on: 20, [Subpacket(.revocationReason, [32])])
        #expect(
            try ann.problem(signingAt: day(10))
                == .key(.revoked(Revocation(time: day(20), reason: .userIDNoLongerValid))))
    }

    @Test func aRevocationSurvivesWhatSpoilsItsCertificate() throws {
        let ann = try Person()
        let revocation = try ann.certifier(on: 1).revocation(of: .primaryKey(ann.primary.publicKey), reason: .retired)
        let critical = Packet(PacketType(39), [1])
        for tail in [[revocation.packet, critical], [critical, revocation.packet]] {
            let reader = KeyringReader(MemorySource((ann.certificate.packets + tail).encoded))
            guard case .unreadable? = try reader.next() else { throw OpenPGPError.truncated }
            #expect(reader.salvagedRevocations.map(\.content) == [revocation.content])
        }
    }

    @Test func storedPacketsAreNeverTakenAsVerified() throws {
        let (ann, eve) = try (Person(), Person())
        let wider = try ann.certifier(on: 1).adding(UserID("true"), to: ann.valid())
        let forged = try ann.primary.signature(.positiveCertification, over: [], at: day(2)).packet
        let stored = wider.packets + [Packet(.userID, "false".bytes), forged] + eve.certificate.packets.suffix(2)
        let merged = try ann.certificate.merging(stored: stored.encoded)
        #expect(merged.packets.map(\.identity) == wider.packets.map(\.identity))
    }

    @Test func anIntendedRecipientOfAnUnknownVersionIsSomeoneElse() throws {
        let recipient = Subpacket(.intendedRecipient, [7] + repeated([0], 48))
        #expect(try Person().problem(signingAt: day(1), [recipient]) == .meantForOthers)
    }

    @Test func aOnePassPacketAnnouncesOnlyASignatureOfItsVersion() throws {
        let ann = try Person()
        let rest = try Packet.literal([1]).bytes + ann.primary.signature(.binary, over: [1], at: day(1)).packet.bytes
        let (old, new) = (
            [3, 0, 10, 22] + ann.fingerprint.keyID.bytes + [1], [6, 0, 10, 22, 0] + repeated([0], 32) + [1]
        )
        let problems = try [old, new].flatMap {
            try Reading(Packet(.onePassSignature, $0).bytes + rest).problems(against: [ann.certificate])
        }
        #expect(problems == [nil, .doesNotMatch])
    }

    @Test func aBlockThatIsLabelledASignatureHoldsNoMessage() throws {
        let message =
            try Person().primary.signature(.binary, over: [1], at: day(1)).packet.bytes + Packet.literal([1]).bytes
        #expect(try Reading(message) { $0.label = .message }.plaintext() == [1])
        for bytes in [message, Packet.compressed(message).bytes] {
            #expect(throws: OpenPGPError.self) { try Reading(bytes) { $0.label = .signature }.plaintext() }
        }
    }

    @Test func anAddressIsMatchedByItsBytesButForCase() {
        #expect(UserID("Jörg <JÖRG@Example.org>").hasAddress("jörg@example.ORG"))
        for (shown, asked) in [
            ("\u{212A}im", "kim"), ("\u{212B}sa", "åsa"), ("a\u{37E}b", "a;b"), ("e\u{301}va", "éva"),
        ] {
            let userID = UserID("<\(shown)@example.org>")
            #expect(userID.hasAddress("\(shown)@example.org") && !userID.hasAddress("\(asked)@example.org"))
        }
    }

    @Test func theRecipientsChooseTheFormatWhateverThePasswords() throws {
        let passwords = EncryptionPasswords(["pw".secret], cost: .cheapIterated, preferences: .version1)
        let ann = try Person(.advanced)
        let encrypter = try Encrypter(to: [ann.recipient()], passwords: passwords, .inline)
        #expect(encrypter.format.isVersion2)
        for decrypter in [ann.decrypter, DecryptionKeys(password: "pw")] {
            #expect(try Reading(encrypter.encrypt([1]), with: decrypter).plaintext() == [1])
        }
    }

    @Test func aSignatureNamesAsManyRecipientsAsItHasRoomFor() throws {
        let ann = try Person()
        let signers = Signers(keys: [ann.primary], time: day(1), threads: SingleThread())
        let most = Array(repeating: ann.primary.publicKey, count: 2847)
        try signers.checkRoom(for: most)
        #expect(try Reading(written([1]) { try signers.inline(to: $0, intendedFor: most) }).plaintext() == [1])
        #expect(throws: OpenPGPError.overLimit(.intendedRecipients)) {
            try signers.checkRoom(for: most + most.prefix(1))
        }
    }

    @Test(arguments: [false, true]) func withinOneSecondTheEarlierExpiryCountsUnlessItWasPast(isReversed: Bool) throws {
        for (days, expected) in [([20, 30], day(20)), ([5, 30], day(30)), ([4, 5], day(4))] {
            var ann = try Person()
            for count in isReversed ? days.reversed() : days {
                let subpackets = [.flags(.sign), Self.period(.keyExpirationTime, days: count)]
                try ann.add(.positiveCertification, over: .userID(Person.userID), on: 10, subpackets)
            }
            #expect(try ann.certificate.validated(at: day(11)).primaryKey.expires == expected)
        }
    }
}
