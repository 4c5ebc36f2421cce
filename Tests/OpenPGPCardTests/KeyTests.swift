import OpenPGPCard
import Primitives
import TestSupport
import Testing

@Suite struct KeyTests {
    let script = Script()
    let x = bytes("11", 32)
    let y = bytes("22", 32)

    @Test func shortAPDUsAreChainedAndAnswersJoined() throws {
        script.attributes[1] = rsa2048
        let card = try script.open()
        script.expect("102A8086 FF 00 00" + bytes("77", 253))
        script.expect("002A8086 02 7777 00", "0102 6101")
        script.expect("00C00000 01", "03 9000")
        #expect(try card.decipher(rsa: hex(bytes("77", 255)))?.array == [1, 2, 3])
        script.expect("102A8086 FF 00" + bytes("77", 254), "6884")
        #expect(throws: CardError.refused(step: "decrypt", status: 0x6884)) {
            try card.decipher(rsa: hex(bytes("77", 256)))
        }
    }

    @Test func extendedLengthsAreUsedWhereAnnounced() throws {
        (script.attributes[1], script.capabilities) = (rsa2048, "C0")
        let card = try script.open()
        script.expect("002A8086 000101 00" + bytes("77", 256) + "0300", "6A80")
        #expect(try card.decipher(rsa: hex(bytes("77", 256))) == nil)
        #expect(try card.decipher(rsa: hex(bytes("77", 257))) == nil)
        script.expect(
            "00478100 000002 B800 0300", object("7F49", object("81", bytes("99", 256)) + "820400010001") + "9000")
        #expect(try card.publicKey(in: .decryption) == .rsa(n: hex(bytes("99", 256)), e: [1, 0, 1]))
    }

    @Test func aPublicKeyIsNormalizedOrMissing() throws {
        script.fingerprints = bytes("AB", 20) + bytes("00", 40)
        let card = try script.open()
        script.expect("00478100 02 B600 00", "7F4923 8621 40\(x) 9000")
        #expect(try card.publicKey(in: .signing) == .point(hex(x)))
        script.expect("00478100 02 B600 00", "7F4923 8621 41\(x) 9000")
        expectMalformed { try card.publicKey(in: .signing) }
        script.expect("00478100 02 B600 00", "6581")
        #expect(throws: CardError.self) { try card.publicKey(in: .signing) }
        for status in ["6A88", "6581"] {
            script.expect("00478100 02 A400 00", status)
            #expect(try card.publicKey(in: .authentication) == nil)
        }
    }

    @Test func eachSlotSignsWithItsOwnCommand() throws {
        let card = try script.open()
        script.expect("002A9E9A 02 0102 00", "AA 9000")
        script.expect("00880000 02 0102 00", "BB 9000")
        script.expect("00880000 02 0102 00", "6A88")
        #expect(try card.sign([1, 2], with: .signing) + card.sign([1, 2], with: .authentication) == [0xAA, 0xBB])
        #expect(throws: CardError.emptySlot(.authentication)) { try card.sign([1, 2], with: .authentication) }
    }

    @Test(arguments: ["6600", "6982", "6985"])
    func aMissedTouchIsToldFromAMissingPIN(status: String) throws {
        script.extras = "D6020120 D7020020 D8020020"
        let card = try script.open()
        script.expect("002A9E9A 01 01 00", "6982")
        #expect(throws: CardError.refused(step: "sign", status: 0x6982)) { try card.sign([1], with: .signing) }
        script.expect("00200081 06 313233343536")
        script.expectCounters()
        try card.verify("123456".secret, for: .signing)
        script.expect("002A9E9A 01 01 00", status)
        #expect(throws: CardError.notTouched) { try card.sign([1], with: .signing) }
    }

    @Test func theSharedSecretIsTheXCoordinate() throws {
        script.attributes[1] = ecdhP256
        let (card, point) = (try script.open(), "04" + y + y)
        let command = "002A8086 48 A646 7F4943 8641 \(point) 00"
        for answer in [x, "41" + x, x + y, "04" + x + y] {
            script.expect(command, answer + "9000")
            #expect(try card.agree(with: hex(point))?.array == hex(x))
        }
        for status: UInt16 in [0x6A80, 0x6F00] {
            script.expect(command, status.bigEndianBytes(2).hex)
            #expect(throws: CardError.refused(step: "decrypt", status: status)) { try card.agree(with: hex(point)) }
        }
        script.expect(command, bytes("00", 32) + "9000")
        #expect(try card.agree(with: hex(point)) == nil)
        script.expect(command, "0102 9000")
        expectMalformed { try card.agree(with: hex(point)) }
        #expect(try card.agree(with: hex(y)) == nil)
    }

    @Test func theAlgorithmIsSetOnlyIfItDiffers() throws {
        script.attributes[0] = rsa2048
        let card = try script.open()
        script.attributes[0] = ed25519
        script.expect("00DA00C1 0A" + ed25519)
        script.expectStatus()
        for _ in 0..<2 {
            script.expect("00478000 02 B600 00", "7F4922 8620 \(x) 9000")
            script.expectStatus()
            #expect(try card.generate(.ed25519, in: .signing) == .point(hex(x)))
        }
        for attributes in ["09" + ecdhP256, "0A" + ecdhP256 + "FF"] {
            script.expect("00DA00C2" + attributes, "6A80")
            script.expectStatus()
        }
        #expect(throws: CardError.unsupported(.ecdh(.p256))) { try card.generate(.ecdh(.p256), in: .decryption) }
    }

    @Test func anX25519ScalarIsClampedAndReversed() throws {
        let card = try script.open()
        script.expect("00DB3FFF 2C 4D2A B800 7F4802 9220 5F4820 5F" + bytes("00", 30) + "08")
        script.expectStatus()
        let secret = SecretBytes(hex("0F" + bytes("00", 30) + "9F"))
        try card.put(.curve(secret: secret, point: hex(x)), as: .x25519, in: .decryption)
    }

    @Test func aScalarIsPaddedAndItsPointAddedOnRequest() throws {
        script.attributes[1] = ecdhP256 + "FF"
        let card = try script.open()
        script.expect("00DB3FFF 6F 4D6D B800 7F4804 9220 9941 5F4861" + bytes("00", 31) + "07 04" + x + y)
        script.expectStatus()
        let key = CardSecretKey.curve(secret: SecretBytes(hex("07")), point: hex("04" + x + y))
        try card.put(key, as: .ecdh(.p256), in: .decryption)
        // A key of another kind is refused before the slot is touched.
        #expect(throws: CardError.unsupported(.x25519)) { try card.put(key, as: .x25519, in: .signing) }
    }

    /// With p = 61, q = 53 and d = 2753, qInv is 38, dP is 53 and dQ is 49.
    @Test(arguments: 0...3)
    func anRSAKeyFollowsTheImportFormat(format: Int) throws {
        script.attributes[0] = "01 0180 0011 0\(format)"
        let (card, n) = (try script.open(), bytes("FF", 48))
        let numbers = ["3D", "35"] + (format < 2 ? [] : ["26", "35", "31"])
        let lengths = "9103 9218 9318" + (format < 2 ? "" : "9418 9518 9618") + (format % 2 == 0 ? "" : "9730")
        let values = "010001" + numbers.map { bytes("00", 23) + $0 }.joined() + (format % 2 == 0 ? "" : n)
        func short(_ tag: String, _ value: String) -> String {
            tag + (hex(value).count < 128 ? "" : "81") + hex(value).prefixed(lengthWidth: 1).hex
        }
        let list = short("4D", "B600" + short("7F48", lengths) + short("5F48", values))
        script.expect("00DB3FFF" + hex(list).prefixed(lengthWidth: 1).hex)
        script.expectStatus()
        let secrets = ["0AC1", "3D", "35"].map { SecretBytes(hex($0)) }
        let key = CardSecretKey.rsa(n: hex(n), e: [1, 0, 1], d: secrets[0], p: secrets[1], q: secrets[2])
        try card.put(key, as: .rsa(bitCount: 384), in: .signing)
    }

    @Test(arguments: [("00", "35"), ("01", "35"), ("3D", "02"), ("3D", "3D")])
    func impossibleFactorsHaveNoRemainderValues(p: String, q: String) {
        #expect(throws: CryptoError.invalidKey) {
            try RSA.remainderValues(d: "d".secret, p: SecretBytes(hex(p)), q: SecretBytes(hex(q)))
        }
    }

    @Test func aLabelIsWrittenAndShown() throws {
        let card = try script.open()
        script.fingerprints = bytes("00", 40) + bytes("AB", 20)
        for command in ["00DA00C9 14" + bytes("AB", 20), "00DA00D0 04 00000100"] {
            script.expect(command)
            script.expectStatus()
        }
        try card.label(.authentication, fingerprint: hex(bytes("AB", 20)), created: Time(seconds: 256))
        #expect(card.status[.authentication].isPresent && script.isDone)
    }
}
