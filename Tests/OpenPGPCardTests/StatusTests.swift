import OpenPGPCard
import Primitives
import TestSupport
import Testing

@Suite struct StatusTests {
    let script = Script()

    @Test func theStatusIsRead() throws {
        script.attributes = [rsa2048, ecdhP256 + "FF", "162B6571"]
        script.counters = "01 7F7F7F 020003"
        script.fingerprints = bytes("AB", 20) + bytes("00", 40)
        script.extras = "CD0C 00000100 00000000 00000000 DE06 010002010300 D6020020 D7020120 D8020020"
        let status = try script.open().status
        let keys = CardSlot.allCases.map { status[$0] }
        #expect(status.serial == "000612AB3456" && status.version == "3.4")
        #expect(!status.usesKDF && !status.pinCountsForOneSignature)
        #expect([.user, .resetCode, .admin].map(status.triesLeft) == [2, 0, 3])
        #expect(keys.map(\.algorithm) == [.rsa(bitCount: 2048), .ecdh(.p256), nil])
        #expect(keys.map(\.fingerprint) == [hex(bytes("AB", 20)), nil, nil])
        #expect(keys.map(\.created) == [Time(seconds: 256), nil, nil])
        #expect(keys.map(\.isPresent) == [true, true, false] && keys.map(\.needsTouch) == [false, true, false])
    }

    @Test(arguments: [("6A82", CardError.notOpenPGP), ("6285", .terminated)])
    func aCardThatCannotBeSelectedIsRefused(status: String, error: CardError) {
        #expect(throws: error) { try Card { _ in SecretBytes(hex(status)) } }
    }

    @Test func errorsOfTheReaderPassThrough() {
        #expect(throws: Script.Unexpected.self) { try Card { _ in throw Script.Unexpected() } }
    }

    @Test(arguments: [
        "C5", "C57F00", "C580", "C584FFFFFFFF", "5F8181810100", "7306 7304 7302 7300", "C403000000", "4F0100",
    ])
    func damagedDataIsRefused(extra: String) {
        script.extras += extra
        expectMalformed { try script.open() }
    }

    @Test(arguments: ["", "90", "6100", bytes("00", 4000) + "6100"])
    func anAnswerWithoutAnEndIsRefused(answer: String) {
        expectMalformed { try Card { _ in SecretBytes(hex(answer)) } }
    }

    @Test func aWrongLengthIsCorrectedOnce() throws {
        let card = try script.open()
        script.expect("00CA007A 00", "6C07")
        script.expect("00CA007A 07", "7A05 9303010203 9000")
        #expect(try card.signatureCount() == 0x010203)
        script.expect("00CA007A 00", "6C07")
        script.expect("00CA007A 07", "6C08")
        #expect(try card.signatureCount() == nil)
    }
}
