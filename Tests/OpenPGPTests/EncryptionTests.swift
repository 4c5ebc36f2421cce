import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct EncryptionTests {
    let text = "Meet at noon.".bytes

    @Test(arguments: Person.Kind.all) func signsAndEncryptsWithEveryKindOfKey(kind: Person.Kind) throws {
        let ann = try Person(kind)
        let reading = Reading(try ann.encrypt(text, signedBy: [ann.primary]), with: ann.decrypter, pieces: 7)
        #expect(try reading.plaintext() == text)
        #expect(try reading.problems(against: [ann.certificate]) == [nil])
        #expect(try reading.outcome.get().decryption?.recipient == ann.fingerprint)
    }

    /// The literal packet's header takes 12 bytes, so the middle size fills one chunk exactly.
    @Test(arguments: [Person.Kind.universal, .advanced], [0, (1 << 18) - 12, 1_500_000])
    func streamsAcrossThreads(kind: Person.Kind, count: Int) throws {
        let ann = try Person(kind)
        let data = Random.bytes(count)
        let message = try Encrypter(to: [ann.recipient()], passwords: nil, .threaded)
            .encrypt(data, signedBy: count > 1 << 18 ? [ann.primary] : [], threads: Resources.threaded.threads)
        let reading = Reading(message, with: ann.decrypter, resources: .threaded)
        #expect(try reading.plaintext().constantTimeEquals(data))
        #expect(try reading.problems(against: [ann.certificate]).allSatisfy { $0 == nil })
    }

    @Test(arguments: [1, 2, 3, 4, 7, 8, 9, 10, 11, 12, 13].map(SymmetricAlgorithm.init))
    func readsEveryCipherAndMode(cipher: SymmetricAlgorithm) throws {
        let key = try SessionKey.random(cipher)
        let modes: [AEADAlgorithm?] = cipher.isOutdated ? [nil] : [nil, .eax, .ocb, .gcm]
        for mode in modes {
            for data in [0, 55, 56, 57, 300].map({ Random.bytes($0) }) {
                let message = try key.container(Packet.literal(data).bytes, mode: mode)
                #expect(try Reading(message, with: key.decrypter, pieces: 50).plaintext() == data)
            }
        }
    }

    @Test(arguments: [Preferences.version1, .version2], [PasswordCost.cheapIterated, .cheapArgon2])
    func passwordsOpenOnlyTheirMessage(preferences: Preferences, cost: PasswordCost) throws {
        let message = try Encrypter(password: "pw", preferences: preferences, cost: cost).encrypt(text)
        #expect(try Reading(message, with: DecryptionKeys(password: "pw\r\n")).plaintext() == text)
        #expect(Reading(message, with: DecryptionKeys(password: "other")).error == .wrongMessagePassword)
        #expect(Reading(message, with: DecryptionKeys()).error == .passwordNeeded)
        var asking = DecryptionKeys()
        asking.askPassword = { $0 < 2 ? "other".secret : "pw".secret }
        #expect(try Reading(message, with: asking).plaintext() == text)
    }

    @Test func derivesKeysAsEachSpecifierSays() throws {
        let salt = "saltsalt".bytes
        let inputs: [(StringToKey, [UInt8])] = [
            (.simple(.md5), "pw".bytes), (.salted(.md5, salt: salt), salt + "pw".bytes),
            (.iterated(.md5, salt: salt, codedCount: 0), Array(repeated(salt + "pw".bytes, 103).prefix(1024))),
        ]
        for (stringToKey, input) in inputs {
            let key = try Hash(.md5).update(input).digest() + Hash(.md5).update([0] + input).digest()
            let data = try SessionKey(cipher: .aes256, key: SecretBytes(key)).container(Packet.literal(text).bytes)
            let message = Packet.password(stringToKey, cipher: .aes256).bytes + data
            #expect(try Reading(message, with: DecryptionKeys(password: "pw")).plaintext() == text)
        }
    }

    @Test func theRecipientsChooseTheFormat() throws {
        let (old, new) = try (Person(.universal), Person(.advanced))
        let alone = try Encrypter(to: [new.recipient()], passwords: nil, .inline)
        let both = try Encrypter(to: [new.recipient(), old.recipient()], passwords: nil, .inline)
        #expect(alone.format == .seipdV2(Ciphersuite(.aes256, .ocb)) && !alone.isDowngraded)
        #expect(both.format == .seipdV1(.aes256) && both.isDowngraded)
        for reader in [old, new] {
            #expect(try Reading(both.encrypt(text), with: reader.decrypter).plaintext() == text)
        }
        let outdated = Preferences(ciphers: [SymmetricAlgorithm(2)], ciphersuites: nil)
        #expect(EncryptionFormat(for: [outdated, .version1]) == .seipdV1(.aes128))
        #expect(throws: OpenPGPError.self) { try Encrypter(to: [], passwords: nil, .inline) }
    }

    @Test func findsAHiddenRecipientAndNamesAMissingOne() throws {
        let (ann, bob) = try (Person(), Person())
        var message = try ann.encrypt(text)
        let named = KeyHandle.keyID(ann.subkey.publicKey.fingerprint.keyID)
        #expect(Reading(message, with: bob.decrypter).error == .noSecretKey(recipients: [named]))
        message.replaceSubrange(3..<11, with: repeated([0], 8))
        #expect(
            try Reading(message, with: DecryptionKeys([bob.subkey, ann.subkey], of: ann.fingerprint)).plaintext()
                == text)
        #expect(Reading(message, with: bob.decrypter).error == .decryptionFailed)
    }

    /// With an ephemeral exponent of zero, the ciphertext is 1 and the padded session key.
    @Test func decryptsElGamal() throws {
        let prime = [1] + repeated([0xFF], 65) as [UInt8]
        let fields = [prime, [3], [9]].flatMap(MPI.encode)
        let publicKey = try PublicKey(version: 4, created: day(0), algorithm: .elGamal, fields: fields)
        let key = try SessionKey.random()
        let padded: [UInt8] = [2] + repeated([1], 44) + [0] + key.encoded.array + key.key.checksum.array
        let body: [UInt8] = [3] + publicKey.fingerprint.keyID.bytes + [16] + [[1], padded].flatMap(MPI.encode)
        let message = try Packet(.publicKeyEncryptedSessionKey, body).bytes + key.container(Packet.literal(text).bytes)
        let secret = SecretKey(publicKey, fields: SecretBytes(MPI.encode([2])))
        #expect(try Reading(message, with: DecryptionKeys([secret], of: publicKey.fingerprint)).plaintext() == text)
    }

    @Test func namesAnUnknownAlgorithmOfARecipient() throws {
        let packet = Packet(.publicKeyEncryptedSessionKey, [3] + repeated([1], 8) + [99])
        let message = try packet.bytes + SessionKey.random().container([])
        #expect(Reading(message, with: DecryptionKeys()).error == .unsupportedAlgorithm("public-key algorithm 99"))
    }
}
