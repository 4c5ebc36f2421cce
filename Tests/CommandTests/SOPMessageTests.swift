import TestSupport
import Testing

@Suite struct SOPMessageTests {
    private let text = SOPShell.text

    @Test(arguments: ["default", "security"])
    func aSignedMessageComesBackWithItsVerifications(profile: String) throws {
        let sop = try SOPShell(profile: profile)
        try sop.run(
            "sop encrypt --sign-with ann.key --sign-with bob.key --session-key-out sent bob.cert < text > message")
        #expect(
            try sop.run(
                """
                sop decrypt --verify-with ann.cert --verifications-out report --session-key-out found bob.key < message
                cmp sent found
                """) == text)
        let fields = try sop.run("cat report").split(separator: " ", maxSplits: 4)
        #expect(fields.suffix(2) == ["mode:binary", "{\"signers\": [\"ann.cert\"]}\n"])
        #expect(fields[0].count == 20 && fields[0].hasSuffix("Z") && fields[1] == fields[2])
        #expect(try sop.user.permissions("found") == 0o600)
        #expect(try sop.run("sop decrypt --with-session-key <(tr A-F a-f < found) < message") == text)
        try sop.refuses("sop decrypt --with-session-key <(printf 9:%064d 0) < message", 29)
        try sop.refuses("sop decrypt ann.key < message", 29)
        try sop.refuses("sop dearmor < message | head -c -1 > cut; printf xy >> cut; sop decrypt bob.key < cut", 29)
    }

    @Test func decryptingSucceedsWhateverTheSignaturesSay() throws {
        let sop = try SOPShell()
        try sop.run("sop encrypt --as text --for storage --no-armor --sign-with ann.key bob.cert < text > message")
        for options in [
            "bob.cert", "ann.cert --verify-not-after 2020-01-01", "ann.cert --verify-not-before 2100-01-01",
        ] {
            let script = "sop decrypt bob.key --verifications-out @FD:1 --verify-with \(options) < message"
            #expect(try sop.run(script) == "hello\r\n- world\r\n")
        }
        let old = try sop.attempt("sop decrypt bob.key --verify-out @FD:1 --verify-with ann.cert < message").succeeded()
        #expect(old.text.contains("mode:text") && old.errors.contains("--verifications-out"))
    }

    @Test func passwordsLoseTheirTrailingWhiteSpaceAndKeepToTheirPurpose() throws {
        let sop = try SOPShell()
        try sop.run("P='grüne Tür\u{3000} ' sop encrypt --with-password @ENV:P < text > message")
        #expect(try sop.run("sop decrypt --with-password text --with-password @FD:3 3< password < message") == text)
        try sop.refuses("sop decrypt --with-key-password password ann.key < message", 29)
    }

    @Test func aSignatureCountsOnlyOverItsDataAndWithinTheSpan() throws {
        let sop = try SOPShell()
        try sop.run("sop sign --as text ann.key bob.key < text > signature; cat ann.cert bob.cert > both")
        let lines = try sop.run("sop verify --not-before - --not-after - signature ann.cert both < text")
        #expect(
            lines.split(separator: "\n").count == 2 && lines.contains(#"mode:text {"signers": ["ann.cert", "both"]}"#))
        let made = String(lines.prefix(19))
        try sop.run(
            "sop verify --not-before \(made)Z --not-after \(made.filter { !$0.isPunctuation })+0000 signature both < text"
        )
        try sop.run("sop verify --not-before \(made).5+00:01 --not-after now signature both < text")
        try sop.refuses("sop verify --not-before \(made)-00:01 signature both < text", 3)
        try sop.refuses("sop verify --not-after \(made)+01 signature both < text", 3)
        try sop.refuses("sop verify --not-after \(made) signature both < text", 37)
        try sop.refuses("sop verify signature both < password", 3)
        try sop.refuses("sop verify signature both <(sop revoke-key < <(cat ann.key bob.key)) < text", 3)
    }

    @Test func onlyDebugTellsOfSignaturesBesideAGoodOne() throws {
        let sop = try SOPShell()
        try sop.run("sop sign ann.key bob.key < text > signature; sop verify signature ann.cert < text")
        #expect(
            try sop.attempt("sop --debug verify signature ann.cert < text").succeeded().errors.contains("not known"))
    }

    @Test(arguments: ["binary", "text", "clearsigned"])
    func aSignedMessageIsVerifiedAndSplit(form: String) throws {
        let sop = try SOPShell()
        let data = form == "text" ? "hello\r\n- world\r\n" : text
        try sop.run("sop inline-sign --as \(form) ann.key bob.key < text > signed")
        #expect(try sop.run("sop inline-verify --verifications-out report ann.cert < signed") == data)
        #expect(try sop.run("sop inline-detach --no-armor --signatures-out signature < signed | tee data") == data)
        #expect(try sop.run("sop verify signature ann.cert < data") == sop.run("cat report"))
        try sop.refuses("sop inline-verify --not-after 2020-01-01 ann.cert < signed", 3)
        try sop.refuses("sop inline-verify $FIXTURES/gnupg-rsa/bob.cert < signed", 3)
        try sop.refuses("sop verify signed ann.cert < text", 41)
        try sop.refuses("cat signed signed | sop inline-detach --signatures-out other", 41)
    }

    @Test func nothingIsWrittenBeforeALongInputHasPassed() throws {
        let sop = try SOPShell()
        try sop.run("head -c 6000000 /dev/zero > long; sop inline-sign --no-armor ann.key < long > signed")
        try sop.refuses("sop inline-verify bob.cert < signed", 3)
        try sop.refuses(#"printf '\377' >> long; sop encrypt --as text ann.cert < long"#, 53)
    }

    @Test func micalgNeedsCanonicalText() throws {
        let sop = try SOPShell()
        #expect(
            try sop.run(#"printf 'a\r\n' | sop sign --micalg-out name ann.key > signature; cat name"#) == "pgp-sha512")
        for data in [#"a\n"#, #"a \r\n"#, #"a\r"#, "ü"] {
            try sop.refuses("printf '\(data)' | sop sign --micalg-out other ann.key", 53)
        }
        #expect(!sop.user.has("other"))
    }

    @Test(arguments: ["default", "security"])
    func armorIsRestoredAsItWasWritten(profile: String) throws {
        let sop = try SOPShell(profile: profile)
        try sop.run(
            """
            sop sign ann.key < text > signature; sop encrypt ann.cert < text > message
            sop inline-sign ann.key < text > signed
            for file in ann.key ann.cert signature message signed; do
                sop dearmor < $file | sop dearmor | sop armor | sop armor | cmp - $file
            done
            """)
        #expect(try sop.run("sop armor --label message < signature").hasPrefix("-----BEGIN PGP MESSAGE"))
        try sop.refuses("sop dearmor < message | head -c -1 > cut; sop armor < cut", 41)
        try sop.refuses("cat ann.cert message | sop dearmor", 41)
    }

    @Test(
        arguments: [
            ("encrypt", 19), ("decrypt", 19), ("sign", 19), ("verify text", 19), ("inline-verify", 19), ("", 19),
            ("inline-detach", 19), ("certify-userid ann.key", 19), ("merge-certs", 19), ("validate-userid ann", 19),
            ("decrypt --verify-with ann.cert ann.key", 23), ("decrypt --verifications-out out ann.key", 23),
            (#"encrypt --with-password <(printf '\377')"#, 31), ("generate-key --with-key-password <(echo)", 31),
            ("sign --as mime ann.key", 37), ("version --all", 37),
            ("sign ann.cert", 41), ("encrypt ann.key", 41), ("armor < text", 41), ("extract-cert < ann.cert", 41),
            ("decrypt --with-session-key text", 41), ("decrypt ann.key < text", 41),
            (#"sign --as text ann.key < <(printf '\377')"#, 53), (#"generate-key $'\377'"#, 53),
            ("encrypt --session-key-out text ann.cert", 59), ("inline-detach --signatures-out text", 59),
            ("sign absent", 61), ("sign @ENV:ABSENT", 61), ("sign @FD:9", 61), ("seal", 69),
            ("sign @FILE:x", 71), ("sign @FD:-1", 71), ("sign --micalg-out @ENV:X ann.key", 71),
            ("sign @ENV:HOME $(touch @ENV:HOME)", 73),
            ("inline-sign --as clearsigned --no-armor ann.key", 83), ("version --backend --sopv", 83),
            ("generate-key --profile rot13", 89), ("encrypt --profile rot13 ann.cert", 89), ("list-profiles sign", 89),
        ] as [(String, Int32)])
    func aMistakeHasItsExitCode(line: String, status: Int32) throws {
        try SOPShell().refuses("sop \(line)", status)
    }
}
