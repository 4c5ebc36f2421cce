import TestSupport
import Testing

@Suite struct MessageTests {
    let ann: User
    let bob: User

    init() throws { (ann, bob) = (try User(), try User()) }

    @Test(arguments: ["universal", "advanced"])
    func aChangedByteReleasesNothing(profile: String) throws {
        try ann.keygen("Ann", "--profile", profile)
        let letter = try ann.run("encrypt", "-r", "Ann", "--binary", input: "hello".bytes).output
        for index in stride(from: letter.count - 1, through: 0, by: -5) {
            let outcome = try ann.attempt("decrypt", "-o", "opened", input: letter.flipped(at: index))
            #expect([13, 29, 41].contains(outcome.status) && !ann.has("opened"), "byte \(index): \(outcome.errors)")
        }
    }

    /// Long enough to leave the spool's memory for its file.
    @Test(arguments: ["universal", "advanced"])
    func aLongMessageWithABadEndReleasesOnlyAuthenticatedChunks(profile: String) throws {
        try ann.keygen("Ann", "--profile", profile)
        let plain = [UInt8](repeating: 7, count: 6 << 20)
        let letter = try ann.run("encrypt", "-r", "Ann", "--sign", "--binary", input: plain).output
        #expect(try ann.run("decrypt", "--signer", "Ann", input: letter).output == plain)
        let files = try ann.folder.entries()
        for damaged in [letter.flipped(at: letter.count - 1), Array(letter.dropLast(1000))] {
            let outcome = try ann.attempt("decrypt", input: damaged)
            #expect([29, 41].contains(outcome.status))
            #expect(outcome.output == Array(plain.prefix(profile == "advanced" ? outcome.output.count : 0)))
            for words in [["--signer", "Ann"], ["-o", "opened"], ["-o", "/dev/stdout", "--signer", "Ann"]] {
                try ann.attempt(["decrypt"] + words, input: damaged).expectRefusal(outcome.status)
            }
        }
        #expect(try ann.folder.entries() == files)
    }

    @Test(arguments: ["universal", "advanced"])
    func aNamedSignerMustHaveSigned(profile: String) throws {
        try ann.keygen("Ann", "--profile", profile)
        try bob.keygen("Bob")
        try bob.learn("Ann", from: ann)
        let signed = try bob.run("encrypt", "-r", "Ann", "--sign", input: "hi".bytes).output
        let unknown = try ann.run("decrypt", input: signed)
        #expect(unknown.text == "hi" && unknown.errors.contains("not in the store"))
        try bob.attempt("decrypt", input: signed).expectRefusal(29)

        try ann.learn("Bob", from: bob)
        #expect(try ann.run("decrypt", "--signer", "Bob", input: signed).text == "hi")
        try ann.attempt("decrypt", "--signer", "Ann", input: signed).expectRefusal(3, "not a named signer")
        let unsigned = try bob.run("encrypt", "-r", "Ann", input: "hi".bytes).output
        try ann.attempt("decrypt", "--signer", "Bob", input: unsigned).expectRefusal(3, "not signed")
    }

    @Test func mixedRecipientsGetTheFormatThatAllRead() throws {
        try ann.keygen("Ann", "--profile", "advanced")
        try ann.learn(bob.keygen("Bob"), from: bob)
        #expect(try ann.run("encrypt", "-r", "Ann").errors == "")
        let letter = try ann.run("encrypt", "-r", "Ann", "-r", "Bob", input: "hi".bytes)
        #expect(letter.errors.contains("SEIPDv1"))
        for user in [ann, bob] { #expect(try user.run("decrypt", input: letter.output).text == "hi") }
    }

    @Test(arguments: ["--clear", "--inline"])
    func signedTextIsReleasedOnlyIfItHolds(form: String) throws {
        struct Report: Decodable { let valid: Bool }
        try ann.keygen("Ann")
        let text = "- Pay 100.\n".bytes
        let signed = try ann.attempt(["sign", form] + (form == "--inline" ? ["--binary"] : []), input: text).output
        #expect(try ann.run("verify", input: signed).output == text)
        #expect(try ann.run("verify", "--json", "-o", "text", input: signed).json(as: Report.self).valid)
        #expect(try ann.folder.read("text") == text)
        try bob.attempt("verify", input: signed).expectRefusal(3, "--signer-file")
        try ann.attempt("decrypt", input: signed).expectRefusal(41, "verify")

        let changed = signed.flipped(at: try #require(signed.firstRange(of: "Pay".bytes)).lowerBound)
        try ann.attempt("verify", input: changed).expectRefusal(3, "BAD")
        let report = try ann.attempt("verify", "--json", "-o", "forged", input: changed)
        #expect(try report.status == 3 && !report.json(as: Report.self).valid && !ann.has("forged"))
    }

    @Test func aKeyThatIsNamedTwiceSignsOnce() throws {
        let key = try ann.keygen("Ann")
        let signed = try ann.run("sign", "--inline", "--key", key, "--key", "Ann").output
        #expect(try ann.run("verify", input: signed).errors.ranges(of: "Good signature").count == 1)
    }

    @Test func aSignatureFindsItsFileAndMustBeDetached() throws {
        try ann.keygen("Ann")
        try ann.run("sign", ann.file("x.tar", "one\n"), "-o", "x.tar.sig")
        #expect(try ann.run("verify", "x.tar.sig").output == [])
        for form in ["--inline", "--clear"] {
            try ann.run("sign", form, "-fo", "x.tar.asc", input: "other".bytes)
            try ann.attempt("verify", "x.tar.asc").expectRefusal(41)
            try ann.attempt("verify", "x.tar", "--signature", "x.tar.asc").expectRefusal(41)
        }
        try ann.run("sign", "x.tar", "--text", "-fo", "x.tar.asc")
        try ann.file("x.tar", "one\r\n")
        try ann.run("verify", "x.tar.asc")
        try ann.attempt("verify", "x.tar.sig").expectRefusal(3, "BAD")
        try ann.shell("rm x.tar; cypher verify x.tar.sig").expectRefusal(61, "x.tar is not there")
    }
}
