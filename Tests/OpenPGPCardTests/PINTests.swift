import OpenPGPCard
import Primitives
import TestSupport
import Testing

@Suite struct PINTests {
    let script = Script()
    let pin = "123456".secret
    let adminPIN = "12345678".secret

    /// The example in section 4.3.2 of the specification.
    static let kdf = "810103 820108 8304000186A0 84083031323334353637 85081011121314151617 86084142434445464748"
    static let userDigest = "773784A602B6C81E3F092F4D7D00E17CC822D88F7360FCF2D2EF2D9D901F44B6"
    static let adminDigest = "2675D6164A0D4827D1D00C7EEA620D015C00030A1CAB38B4D0DD600B27DC9630"

    @Test(arguments: [kdf, object("F9", kdf)])
    func aKDFGivesTheSpecificationsDigests(kdf: String) throws {
        script.kdf = kdf + "9000"
        let card = try script.open()
        for command in [
            "00200083 20" + Self.adminDigest, "00200081 20" + Self.userDigest,
            "00240081 40" + Self.userDigest + Self.userDigest,
        ] {
            script.expect(command)
            script.expectCounters()
        }
        try card.verify(adminPIN: adminPIN)
        try card.change(.user, from: pin, to: pin)
        #expect(card.status.usesKDF && script.isDone)
    }

    @Test func oneSaltServesEveryPINAndAllOfTheInputIsHashed() throws {
        script.kdf = "810103 82010A 830400000001 84024142 9000"
        let card = try script.open()
        script.expect("00200083 40" + Hash.Algorithm.sha512.digest(of: "AB12345678".bytes).hex)
        script.expectCounters()
        try card.verify(adminPIN: adminPIN)
    }

    @Test(arguments: [
        "810104 9000", "8105 9000", "6F00", "810103 820102 830400010000 840141 9000",
        "810103 820108 8304FFFFFFFF 840141 9000", "810103 820108 830400010000 9000",
    ])
    func anUnusableKDFCostsNoTry(kdf: String) throws {
        script.kdf = kdf
        let card = try script.open()
        expectMalformed { try card.verify(pin, for: .signing) }
    }

    @Test(arguments: ["9000", "F900 9000", "F903810100 9000", "6A88"])
    func withoutAKDFThePINIsSentAndLaterCleared(kdf: String) throws {
        script.kdf = kdf
        let card = try script.open()
        script.expect("00200082 06 313233343536")
        script.expectCounters()
        try card.verify(pin, for: .authentication)
        script.expect("0020FF82", "6B00")
        #expect(!card.logOut())
        script.expect("0020FF82")
        #expect(card.logOut() && card.logOut() && script.isDone)
    }

    @Test(arguments: [
        ("6982", "020303", CardError.wrongPIN(.user, triesLeft: 2)), ("63C1", "010303", .wrongPIN(.user, triesLeft: 1)),
        ("63C0", "000303", .blocked(.user)), ("6983", "000303", .blocked(.user)),
        ("6C06", "030303", .refused(step: "check the PIN", status: 0x6C06)),
    ])
    func aRefusedPINIsNotSentAgain(status: String, tries: String, error: CardError) throws {
        let card = try script.open()
        script.expect("00200081 06 313233343536", status)
        script.expectCounters(tries)
        #expect(throws: error) { try card.verify(pin, for: .signing) }
        #expect(card.status.triesLeft(.user) == Int(hex(tries)[0]) && script.isDone)
    }

    @Test func aPINThatCannotSucceedIsNotSent() throws {
        script.counters = "00 0A0A0A 030000"
        let card = try script.open()
        #expect(throws: CardError.blocked(.admin)) { try card.verify(adminPIN: adminPIN) }
        #expect(throws: CardError.blocked(.resetCode)) { try card.unblock(resetCode: adminPIN, newPIN: pin) }
        for wrong in ["", "12345", "12345678901"].map(\.secret) {
            #expect(throws: CardError.pinLength(.user, 6...10)) { try card.verify(wrong, for: .signing) }
            #expect(throws: CardError.pinLength(.user, 6...10)) { try card.change(.user, from: pin, to: wrong) }
        }
        script.counters = "00 8C0C8C 030303"
        expectMalformed { try script.open().verify(pin, for: .signing) }
    }

    @Test func aWrongOldPINChangesNothing() throws {
        let card = try script.open()
        script.expect("00200081 07 31323334353637", "6982")
        script.expectCounters("020303")
        #expect(throws: CardError.wrongPIN(.user, triesLeft: 2)) {
            try card.change(.user, from: "1234567".secret, to: pin)
        }
        #expect(card.logOut())
    }

    @Test func aBlockedPINIsSetWithTheAdminPINOrTheResetCode() throws {
        script.counters = "00 7F7F7F 000303"
        let card = try script.open()
        for command in ["00200083 08 3132333435363738", "002C0281 06 313233343536"] {
            script.expect(command)
            script.expectCounters()
        }
        try card.unblock(adminPIN: adminPIN, newPIN: pin)
        #expect(card.status.triesLeft(.user) == 3)
        script.expect("002C0081 0E 3132333435363738 313233343536", "6982")
        script.expectCounters("030203")
        #expect(throws: CardError.wrongPIN(.resetCode, triesLeft: 2)) {
            try card.unblock(resetCode: adminPIN, newPIN: pin)
        }
    }
}
