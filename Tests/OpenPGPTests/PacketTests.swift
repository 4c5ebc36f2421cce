import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct PacketTests {
    @Test(arguments: [
        (0, "00"), (191, "BF"), (192, "C000"), (1723, "C5FB"), (8383, "DFFF"), (100_000, "FF000186A0"),
    ])
    func encodesLengths(count: Int, encoding: String) {
        #expect(Packet.encodedLength(count) == hex(encoding))
    }

    @Test(arguments: 1...5 as ClosedRange<UInt64>) func packetsSurviveARoundTrip(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let packets = [0, 191, 192, 8383, 8384, random.number(in: 0...20_000)].map { count in
            Packet(PacketType(UInt8(random.number(in: 1...63))), random.bytes(count))
        }
        #expect(try Packet.all(in: packets.encoded.array).map(\.identity) == packets.map(\.identity))
    }

    @Test(arguments: 1...5 as ClosedRange<UInt64>) func subpacketsSurviveARoundTrip(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let area = [0, 190, 191, 8382, 8383, random.number(in: 0...500)].flatMap { count in
            Subpacket(.policyURI, random.bytes(count), critical: count % 2 == 0).bytes
        }
        #expect(try Subpacket.parse(area: Block(area)).flatMap(\.bytes) == area)
    }

    @Test(arguments: ["AC03 010203", "AD0003 010203", "AE00000003 010203", "AF 010203", "CB E1 0102 E0 03 00"])
    func readsOldPartialAndIndeterminateLengths(encoding: String) throws {
        #expect(try Packet.all(in: hex(encoding)).map(\.identity) == [[11, 1, 2, 3]])
    }

    @Test(arguments: ["CB", "CB05 01", "CB E0 01", "CB FF 0000", "0B00", "CD E0 41 00"])
    func refusesBadFraming(encoding: String) {
        #expect(throws: OpenPGPError.self) { try Packet.all(in: hex(encoding)) }
    }

    @Test(arguments: [0, 1 << 18, 600_000]) func writesLongBodiesInParts(count: Int) throws {
        let body = [UInt8](repeating: 7, count: count)
        let bytes = try written(body) { PacketWriter(.literalData, fields: [], to: $0) }
        #expect(bytes[1] == (count == 0 ? 0 : 0xE0 | 18))
        #expect(try Packet.all(in: bytes).map(\.body.array) == [body])
    }

    @Test func encodesMultiprecisionIntegers() {
        #expect([[0, 0], [0, 1], [1, 0xFF]].map(MPI.encode) == [[0, 0], [0, 1, 1], [0, 9, 1, 0xFF]])
    }

    @Test(arguments: Person.Kind.all) func secretKeysSurviveARoundTrip(kind: Person.Kind) throws {
        let ann = try Person(kind)
        let secrets = [ann.primary, ann.subkey]
        for (password, cost) in [(nil, PasswordCost.cheapIterated), ("pw", .cheapIterated), ("pw", .cheapArgon2)] {
            let packets = try ann.certificate.secretPackets(secrets, password: password?.secret, cost: cost, .inline)
            let parsed = try ParsedCertificate(packets)
            #expect(
                try parsed.secrets.map { try $0.unlock(with: password?.secret, .inline).fields }
                    == secrets.map(\.fields))
            if password == nil {
                #expect(try parsed.verified().packets.encoded.array == ann.certificate.packets.encoded.array)
            } else {
                #expect(throws: OpenPGPError.wrongKeyPassword(ann.fingerprint)) {
                    try parsed.secrets[0].unlock(with: "wrong".secret, .inline)
                }
            }
        }
    }

    @Test func aMissingPrimarySecretBecomesAStub() throws {
        let ann = try Person()
        let packets = try ann.certificate.secretPackets([ann.subkey], password: nil, cost: .cheapIterated, .inline)
        #expect(try ParsedCertificate(packets).secrets.map(\.isStub) == [true, false])
    }

    @Test func refusesASecretUnderAnotherPublicKey() throws {
        let swapped = try SecretKey(SecretKey.new(.ed25519).publicKey, fields: SecretKey.new(.ed25519).fields)
        let packet = try SecretKeyPacket(SecretKeyPacket.unprotected(swapped, type: .secretKey))
        #expect(throws: OpenPGPError.self) { try packet.unlock(with: nil, .inline) }
    }

    @Test(arguments: [4, 5] as [UInt8]) func unlocksLibrePGPsOCBProtection(version: UInt8) throws {
        let key = try SecretKey.new(.ed25519Legacy, version: version)
        let (suite, stringToKey) = (Ciphersuite(.aes128, .ocb), StringToKey.simple(.sha256))
        let nonce = Random.bytes(15)
        let sealed = try suite.keyed(stringToKey.deriveKey(from: "pw".secret, for: .aes128, .inline))
            .sealSecret(key.fields, nonce: nonce, associatedData: [0xC5] + suite.bytes + key.publicKey.body)
        let parameters: [UInt8] = suite.bytes + stringToKey.bytes + nonce + [0]
        let rest =
            version == 4 ? parameters + sealed : parameters.prefixed(lengthWidth: 1) + sealed.prefixed(lengthWidth: 4)
        let packet = try SecretKeyPacket(Packet(.secretKey, key.publicKey.body + [253] + rest))
        #expect(try packet.unlock(with: "pw".secret, .inline).fields == key.fields)
    }

    @Test func triesOtherSpellingsOfAPassword() {
        #expect(
            Password(typed: "ü \n".secret).candidates.map(\.array) == [
                "ü \n".bytes, "ü".bytes, [0xFC, 32, 10], [0xFC],
            ])
        #expect(Password(typed: "€".secret).candidates.count == 1)
    }

    @Test func splitsUserIDs() {
        let userID = UserID("Ann Lee (work) <Ann@Example.org>")
        #expect(userID.address == "ann@example.org")
        #expect(userID.names == ["Ann Lee (work)", "Ann Lee"])
        #expect(UserID("Eve (for <ann@example.org>)").address == nil)
        #expect(UserID(bytes: [0xFC]).text == "ü")
    }
}
