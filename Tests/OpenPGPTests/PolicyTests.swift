import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct PolicyTests {
    @Test func keyFlagsDecideWhatAKeyMayDo() throws {
        var ann = try Person(.rsa(version: 4))
        #expect(try ann.recipient().keys.map(\.fingerprint) == [ann.subkey.publicKey.fingerprint])
        #expect(try ann.problem(signingAt: day(5), with: ann.subkey) == .key(.noSigningKey))
        try ann.add(.subkeyBinding, over: .subkey(ann.subkey.publicKey), [.flags(.authenticate)])
        try ann.add(.positiveCertification, over: .userID(Person.userID), [.flags(.certify)])
        #expect(throws: KeyProblem.noEncryptionKey) { try ann.recipient() }
        #expect(throws: KeyProblem.noSigningKey) { try ann.valid().signingKey { _ in true } }
        #expect(try ann.problem(signingAt: day(5)) == .key(.noSigningKey))
        #expect(try ann.problem(signingAt: day(0)) == nil)
    }

    @Test(arguments: [Person.Kind.universal, .advanced]) func expiryIsJudgedAtTheTimeOfUse(kind: Person.Kind) throws {
        var ann = try Person(kind, expires: day(30))
        #expect(try ann.recipient(on: 29).keys.count == 1)
        #expect(throws: KeyProblem.expired(day(30))) { try ann.recipient(on: 30) }
        #expect(try ann.problem(signingAt: day(29)) == nil)
        #expect(try ann.problem(signingAt: day(30)) == .key(.expired(day(30))))

        ann.certificate = try ann.certifier(on: 50).renewing(
            ann.certificate, expires: nil, where: { $0.role != .subkey }, secret: { _ in nil })
        #expect(try ann.problem(signingAt: day(40)) == nil)
        #expect(try ann.problem(signingAt: day(60)) == nil)
        #expect(throws: KeyProblem.subkey(.expired(day(30)))) { try ann.recipient() }
    }

    @Test func aRenewalOnAnotherUserIDCounts() throws {
        var ann = try Person(expires: day(30))
        let second = UserID("ann@example.net")
        ann.certificate = try ann.certifier(on: 1).adding(second, to: ann.valid(on: 1))
        ann.certificate = try ann.certifier(on: 20).renewing(
            ann.certificate, expires: day(200), where: { $0.userID == second }, secret: { _ in nil })
        #expect(try ann.valid(on: 10).primaryKey.expires == day(30))
        #expect(try ann.valid().primaryKey.expires == day(200))
        let extended = try ann.certifier(on: 40).adding(UserID("Ann"), to: ann.valid())
        #expect(try extended.validated(at: day(100)).primaryKey.expires == day(200))
        try ann.add(.certificationRevocation, over: .userID(second), on: 50)
        #expect(try ann.valid().primaryKey.expires == day(30))
    }

    @Test func theOldestSelfSignatureStandsInForDroppedOnes() throws {
        var ann = try Person()
        ann.certificate = try ann.certifier(on: 50).makeCertificate(
            userIDs: [Person.userID], subkeys: [], preferences: .version1, expires: nil)
        #expect(try ann.problem(signingAt: day(10)) == nil)
    }

    @Test func aSigningSubkeyNeedsItsOwnBackSignature() throws {
        var ann = try Person()
        let (signer, other) = try (SecretKey.new(.ed25519Legacy), SecretKey.new(.ed25519Legacy))
        let subject = Component.Subject.subkey(signer.publicKey)
        let bytes = Component(subject: subject).signedBytes(under: ann.primary.publicKey)
        let cases: [(SecretKey?, SignatureType, Bool)] = [
            (nil, .primaryKeyBinding, false), (other, .primaryKeyBinding, false), (signer, .binary, false),
            (signer, .primaryKeyBinding, true),
        ]
        for (number, (key, type, isGood)) in cases.enumerated() {
            let back = try key.map {
                [Subpacket(.embeddedSignature, try $0.signature(type, over: bytes, at: day(0)).packet.body.array)]
            }
            try ann.add(.subkeyBinding, over: subject, on: number, [.flags(.sign)] + (back ?? []))
            #expect(
                try ann.problem(signingAt: day(9), with: signer) == (isGood ? nil : .key(.subkey(.noBackSignature))))
            #expect(try ann.valid().signingKey { _ in true }.body == (isGood ? signer : ann.primary).publicKey.body)
        }
    }

    @Test(arguments: [
        (RevocationReason.superseded, false), (.retired, false), (.compromised, true), (.unspecified, true),
        (RevocationReason(77), true),
    ])
    func onlyAHardRevocationVoidsEarlierSignatures(reason: RevocationReason, isHard: Bool) throws {
        var ann = try Person()
        let revoked = KeyProblem.revoked(Revocation(time: day(20), reason: reason))
        try ann.add(
            .keyRevocation, over: .primaryKey(ann.primary.publicKey), on: 20,
            [Subpacket(.revocationReason, [reason.id])])
        try ann.add(.positiveCertification, over: .userID(Person.userID), on: 25)
        #expect(try ann.problem(signingAt: day(10)) == (isHard ? .key(revoked) : nil))
        #expect(try ann.problem(signingAt: day(30)) == .key(revoked))
        #expect(throws: revoked) { try ann.recipient() }
    }

    @Test func revokesASubkeyOrAUserIDAlone() throws {
        var ann = try Person()
        let second = UserID("ann@example.net")
        ann.certificate = try ann.certifier(on: 1).adding(second, to: ann.valid())
        #expect(try ann.valid().userIDs.map(\.userID) == [Person.userID, second])
        try ann.add(.certificationRevocation, over: .userID(Person.userID), on: 2)
        try ann.add(.subkeyRevocation, over: .subkey(ann.subkey.publicKey), on: 2)
        #expect(try ann.valid().userIDs.filter { !$0.isRevoked }.map(\.userID) == [second])
        #expect(throws: KeyProblem.subkey(.revoked(Revocation(time: day(2), reason: .unspecified)))) {
            try ann.recipient()
        }
        #expect(try ann.problem(signingAt: day(10)) == nil)
    }

    @Test(arguments: [HashAlgorithm.md5, .sha1, .ripemd160, .sha256, HashAlgorithm(11), HashAlgorithm(14)])
    func weakHashesSignNoData(hash: HashAlgorithm) throws {
        let problem = try Person(.rsa(version: 4)).problem(signingAt: day(1), hash: hash)
        #expect(problem == (hash.id < 8 ? .weakHash(hash) : nil))
    }

    @Test(arguments: [(HashAlgorithm.sha1, -335, true), (.sha1, -334, false), (.md5, -335, false)])
    func sha1BindsOnlyBeforeFebruary2023(hash: HashAlgorithm, number: Int, binds: Bool) throws {
        var ann = try Person(.rsa(version: 4))
        ann.certificate = ann.certificate.filtered { _ in false }
        try ann.add(.positiveCertification, over: .userID(Person.userID), on: number, hash: hash)
        if binds {
            #expect(try ann.valid().reliesOnSHA1)
        } else {
            #expect(throws: KeyProblem.weakSelfSignature(hash)) { try ann.valid() }
        }
        ann.certificate = try ann.certifier(on: 1).renewing(
            ann.certificate, expires: nil, where: { _ in true }, secret: { _ in nil })
        #expect(try !ann.valid().reliesOnSHA1)
    }

    @Test func aRevocationCountsWhateverItsHash() throws {
        var ann = try Person(.rsa(version: 4))
        try ann.add(.keyRevocation, over: .primaryKey(ann.primary.publicKey), [.unknown(critical: true)], hash: .md5)
        #expect(throws: KeyProblem.revoked(Revocation(time: day(1), reason: .unspecified))) { try ann.recipient() }
    }

    @Test func clocksMayDifferByHalfAnHour() throws {
        let ann = try Person()
        #expect(try ann.problem(signingAt: day(100) + 1800) == nil)
        #expect(try ann.problem(signingAt: day(100) + 1801) == .inFuture(day(100) + 1801, now: day(100)))
        #expect(try ann.problem(signingAt: day(0) + -1800) == nil)
        #expect(try ann.problem(signingAt: day(0) + -1801) == .olderThanKey)
        #expect(throws: KeyProblem.notYetCreated(day(0), now: day(-1))) { try ann.recipient(on: -1) }
    }

    @Test func aSignatureIsJudgedByItsTypeAndSubpackets() throws {
        var ann = try Person()
        let notation = Subpacket(.notation, [0x80, 0, 0, 0, 0, 1, 0, 1, 65, 66], critical: true)
        #expect(try ann.problem(signingAt: day(1), [.unknown(critical: false)]) == nil)
        #expect(try ann.problem(signingAt: day(1), [.unknown(critical: true)]) == .unknownCriticalSubpacket)
        #expect(try ann.problem(signingAt: day(1), [notation]) == .unknownCriticalSubpacket)
        #expect(try ann.problem(signingAt: day(1), [Subpacket(.expirationTime, [0, 0, 0, 9])]) == .expired(day(1) + 9))
        #expect(try ann.problem(signingAt: day(1), type: .directKey) == .notOverDocument(.directKey))
        ann.certificate = ann.certificate.filtered { $0.role != .subkey }
        try ann.add(.subkeyBinding, over: .subkey(ann.subkey.publicKey), [.flags(.encrypt), .unknown(critical: true)])
        #expect(throws: KeyProblem.subkey(.unknownCriticalSubpacket)) { try ann.recipient() }
    }

    @Test(arguments: [
        (PublicKeyAlgorithm.rsa, KeyProblem.tooShort("RSA 1024")), (.elGamal, .outdatedAlgorithm("ElGamal")),
        (PublicKeyAlgorithm(99), .unsupportedAlgorithm("public-key algorithm 99")),
    ])
    func namesASubkeyThatIsNotEncryptedTo(algorithm: PublicKeyAlgorithm, problem: KeyProblem) throws {
        var ann = try Person()
        let fields = [repeated([0xFF], 128), [3], [5]].flatMap(MPI.encode)
        let subject = Component.Subject.subkey(
            try PublicKey(version: 4, created: day(1), algorithm: algorithm, fields: fields))
        try ann.add(.subkeyBinding, over: subject, [.flags(.encrypt)])
        #expect(try ann.recipient().keys.map(\.body) == [ann.subkey.publicKey.body])
        ann.certificate = ann.certificate.filtered { $0.key?.body != ann.subkey.publicKey.body }
        #expect(throws: KeyProblem.subkey(problem)) { try ann.recipient() }
    }

    @Test func shortKeysAndDSADoNotSign() throws {
        func key(_ algorithm: PublicKeyAlgorithm, bytes: Int) throws -> PublicKey {
            let fields = [repeated([0xFF], bytes), [3], [5], [7]].flatMap(MPI.encode)
            return try PublicKey(version: 4, created: day(0), algorithm: algorithm, fields: fields)
        }
        #expect(try key(.rsa, bytes: 255).verifyingProblem == .tooShort("RSA 2040"))
        #expect(try key(.dsa, bytes: 128).verifyingProblem == .tooShort("DSA 1024"))
        #expect(try key(.dsa, bytes: 256).verifyingProblem == nil)
        #expect(try key(.dsa, bytes: 256).signingProblem == .outdatedAlgorithm("DSA"))
    }
}
