import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct PostQuantumTests {
    static let kinds: [SecretKey.Kind] = [.mlDSA65, .mlDSA87]

    @Test(arguments: RFC9980Sample.all) func theRFCsSamplesOpenAndVerify(sample: RFC9980Sample) throws {
        let (primary, subkey) = try (sample.primary.derived(), sample.subkey.derived())
        #expect(primary.publicKey.fingerprint.bytes == hex(sample.primary.fingerprint))
        #expect(subkey.publicKey.fingerprint.bytes == hex(sample.subkey.fingerprint))
        guard let message = sample.message else { return }
        let certificate = try Certifier(primaryKey: primary, at: primary.publicKey.created).makeCertificate(
            userIDs: [Person.userID], subkeys: [subkey.publicKey], preferences: .version2, expires: nil)
        let reading = try Reading(
            KnownAnswerTests.bytes(message), with: DecryptionKeys([subkey], of: certificate.fingerprint))
        #expect(try reading.plaintext() == "Testing\n".bytes)
        #expect(try reading.problems(against: [certificate], now: day(1000)) == [nil])
    }

    /// Returns a signature over `[1]` with this hash, of which `change` may alter the algorithm-specific fields.
    private func problem(by ann: Person, hash: HashAlgorithm = .sha512, change: ([UInt8]) -> [UInt8] = { $0 }) throws
        -> SignatureProblem?
    {
        var fields = try ann.primary.signature(.binary, over: [], at: day(5)).hashedFields.array
        fields[3] = hash.id
        let salt = Random.bytes(try #require(hash.saltSize))
        let digest = try Signature.digest(
            of: hash.start().update(salt + [1]), hashedFields: Block(fields), version: 6, type: .binary,
            metadata: .binary)
        guard case .postQuantum(let value) = try ann.primary.sign(digest: digest, hash: hash) else {
            throw CryptoError.invalidKey
        }
        let head: [UInt8] = fields + [0, 0, 0, 0] + digest.prefix(2) + salt.prefixed(lengthWidth: 1)
        let message = Packet(.signature, head + change(value)).bytes + Packet.literal([1]).bytes
        return try Reading(message).problems(against: [ann.certificate])[0]
    }

    @Test(arguments: kinds) func bothHalvesOfASignatureMustHold(kind: SecretKey.Kind) throws {
        let ann = try Person(.postQuantum(kind))
        let curveHalf = kind == .mlDSA65 ? 64 : 114
        #expect(try problem(by: ann) == nil)
        let changes: [([UInt8]) -> [UInt8]] = [
            { $0.flipped(at: 3) }, { $0.flipped(at: curveHalf + 3) }, { Array($0.prefix(curveHalf)) },
            { Array($0.dropFirst(curveHalf)) }, { Array($0.dropLast()) }, { $0 + [0] },
        ]
        for change in changes { #expect(try problem(by: ann, change: change) == .doesNotMatch) }
    }

    @Test(arguments: kinds) func aDigestNeeds256Bits(kind: SecretKey.Kind) throws {
        let ann = try Person(.postQuantum(kind))
        #expect(try problem(by: ann, hash: .sha256) == nil)
        #expect(try problem(by: ann, hash: HashAlgorithm(11)) == .doesNotMatch)
    }

    @Test(arguments: kinds + [.mlKEM768, .mlKEM1024]) func aKeyHasItsVersionAndItsLength(kind: SecretKey.Kind) throws {
        let key = try SecretKey.new(kind, version: 6).publicKey
        func isSupported(version: UInt8, _ fields: some Sequence<UInt8>) throws -> Bool {
            try PublicKey(version: version, created: day(0), algorithm: key.algorithm, fields: Array(fields))
                .isSupported
        }
        let fields = key.body.dropFirst(10)
        #expect(try [4, 5, 6].map { try isSupported(version: $0, fields) } == [kind == .mlKEM768, false, true])
        for version: UInt8 in [4, 6] {
            #expect(
                try !isSupported(version: version, fields + [0]) && !isSupported(version: version, fields.dropLast()))
        }
    }

    @Test(arguments: kinds + [.mlKEM768, .mlKEM1024]) func bothHalvesOfASecretAreChecked(kind: SecretKey.Kind) throws {
        let key = try SecretKey.new(kind, version: 6)
        let fields = key.fields.array
        #expect(key.isConsistent)
        // ML-KEM's last 32 bytes only make up the answer to a bad ciphertext, and no public key depends on them.
        let seed = fields.count - (key.publicKey.algorithm.canSign ? 1 : 33)
        for wrong in [fields.flipped(at: 9), fields.flipped(at: seed), fields + [0], Array(fields.prefix(32)), []] {
            #expect(!SecretKey(key.publicKey, fields: SecretBytes(wrong)).isConsistent)
        }
    }

    @Test(arguments: [SecretKey.Kind.mlKEM768, .mlKEM1024]) func aSessionKeyPacketIsExact(kind: SecretKey.Kind) throws {
        let key = try SecretKey.new(kind, version: 6)
        func opens(_ cipher: UInt8?, size: Int = 32, change: ([UInt8]) -> [UInt8] = { $0 }) throws -> Bool {
            let sent = SessionKey(cipher: cipher.map(SymmetricAlgorithm.init), key: Random.secret(size))
            let body = try PublicKeyEncryptedSessionKey.packet(for: key.publicKey, holding: sent).body.array
            return try key.sessionKey(in: PublicKeyEncryptedSessionKey(Block(change(body)))) != nil
        }
        #expect(try opens(nil) && opens(9) && opens(7, size: 16))
        // Twofish, and AES-128 with a key of another length.
        #expect(try !opens(10) && !opens(7))
        let changes: [([UInt8]) -> [UInt8]] = [
            { $0.flipped(at: 50) }, { $0.flipped(at: 500) }, { $0 + [0] }, { Array($0.dropLast()) },
        ]
        for change in changes { #expect(try !opens(nil, change: change)) }
    }

    @Test func onlyAUsablePostQuantumSubkeyIsWrittenTo() throws {
        var ann = try Person()
        let subkey = try SecretKey.new(.mlKEM768).publicKey
        ann.certificate = try ann.certifier(on: 1).adding(encryptionKey: subkey, expires: day(50), to: ann.certificate)
        let classical = ann.subkey.publicKey.fingerprint
        #expect(try ann.recipient(on: 10).keys.map(\.fingerprint) == [subkey.fingerprint])
        #expect(try ann.valid(on: 10).recipient(only: .fingerprint(classical)).keys.map(\.fingerprint) == [classical])
        #expect(try ann.recipient(on: 60).keys.map(\.fingerprint) == [classical])
    }

    /// RFC 9980, 7.1.
    @Test func aPostQuantumRecipientGetsAES256() throws {
        func recipient(_ kind: Person.Kind, _ ciphers: [SymmetricAlgorithm], readsV2: Bool) throws -> Recipient {
            let person = try Person(kind)
            let stated = Preferences(
                ciphers: ciphers, ciphersuites: readsV2 ? ciphers.map { Ciphersuite($0, .ocb) } : nil)
            return try person.certifier(on: 0)
                .makeCertificate(userIDs: [], subkeys: [person.subkey.publicKey], preferences: stated, expires: nil)
                .validated(at: day(1)).recipient()
        }
        let pat = try recipient(.postQuantum(.mlDSA65), [.aes128], readsV2: true)
        let bob = try recipient(.advanced, [.aes128, .aes256], readsV2: false)
        let cy = try recipient(.advanced, [.aes128], readsV2: false)
        let formats = [[pat], [bob, pat], [pat, cy]].map { EncryptionFormat(for: $0, passwords: nil) }
        #expect(formats == [.seipdV2(Ciphersuite(.aes256, .ocb)), .seipdV1(.aes256), .seipdV1(.aes128)])
    }

    /// RFC 9980, 7.2. The same old signature binds a classical subkey.
    @Test(arguments: [SecretKey.Kind.mlKEM768, .x25519]) func sha1BindsNoPostQuantumSubkey(kind: SecretKey.Kind) throws
    {
        let then = day(-1000)
        let (primary, subkey) = try (SecretKey.sampleRSA(at: then), SecretKey(generating: kind, version: 4, at: then))
        let subject = Component(subject: .subkey(subkey.publicKey))
        let binding = try primary.signature(
            .subkeyBinding, over: subject.signedBytes(under: primary.publicKey), at: then, [.flags(.encrypt)],
            hash: .sha1)
        let certificate = try Certifier(primaryKey: primary, at: then)
            .makeCertificate(userIDs: [Person.userID], subkeys: [], preferences: .version1, expires: nil)
        let valid = try ParsedCertificate(certificate.adding(binding, to: subject.subject).packets).verified()
            .validated(at: day(0))
        #expect(valid.subkeys.count == (kind == .x25519 ? 1 : 0))
    }

    @Test func kyberGoesOnlyWithVersion1SEIPD() throws {
        let ann = try Person()
        let fields: [UInt8] =
            try hex("03 2B656E") + MPI.encode([0x40] + MontgomeryCurve.x25519.publicKey(secretKey: Random.secret(32)))
            + MLKEM.mlKEM768.publicKey(secretKey: Random.secret(64)).prefixed(lengthWidth: 4)
        let subkey = try PublicKey(version: 5, created: day(0), algorithm: .kyber, fields: fields)
        let recipient = try ann.certifier(on: 0)
            .makeCertificate(userIDs: [Person.userID], subkeys: [subkey], preferences: .version2, expires: nil)
            .validated(at: day(1)).recipient()
        let encrypter = try Encrypter(to: [recipient], passwords: nil, .inline)
        #expect(encrypter.format == .seipdV1(.aes256))
        #expect(try Reading(encrypter.encrypt([1]), with: ann.decrypter).error == .kyberSecret)
    }

    /// None of these signatures reaches the library, since each has the wrong length. They count all the same.
    @Test(arguments: [(PostQuantumSignatureScheme.slhDSA128f, 512), (.mlDSA65, 4096)])
    func verificationsCountAgainstTheLimitOnWork(scheme: PostQuantumSignatureScheme, count: Int) throws {
        let fields = Random.bytes(scheme.curveKeySize + scheme.publicKeySize)
        let key = try PublicKey(version: 6, created: day(0), algorithm: scheme.algorithm, fields: fields)
        let area = Subpacket(.creationTime, day(0).octets).bytes.prefixed(lengthWidth: 4)
        let signatures = (0..<count).map { _ in
            Packet(.signature, [6, 0x1F, scheme.algorithm.id, 8] + area + hex("00000000 0000 10") + Random.bytes(16))
        }
        let primary = Packet(.publicKey, key.body)
        #expect(try !ParsedCertificate([primary] + signatures.prefix(count / 8)).verified().hasSelfSignature)
        #expect(throws: OpenPGPError.overLimit(.selfSignatureWork)) {
            try ParsedCertificate([primary] + signatures).verified()
        }
    }

    @Test func slhDSASecretsCountAgainstTheLimitOnWork() throws {
        let secrets = try (0...16).map { _ in
            let key = try PublicKey(
                version: 6, created: day(0), algorithm: PublicKeyAlgorithm(32), fields: Random.bytes(32))
            return SecretKeyPacket.unprotected(SecretKey(key, fields: Random.secret(64)), type: .secretSubkey)
        }
        let parsed = try ParsedCertificate(Person(.advanced).certificate.packets + secrets)
        #expect(throws: OpenPGPError.overLimit(.selfSignatureWork)) { try parsed.verified() }
    }
}
