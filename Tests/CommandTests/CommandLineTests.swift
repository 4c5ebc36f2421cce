import TestSupport
import Testing

@Suite struct CommandLineTests {
    @Test(arguments: [
        ("encrpyt", 69, "'encrypt'"), ("list --jsno", 37, "'--json'"), ("encrypt", 19, "-r KEY"),
        ("keygen", 19, "USERID"), ("keygen Ann --profile c", 37, "advanced"), ("keygen Ann --expires 3", 37, "3y"),
        ("keygen Ann --expires 2020-01-01", 37, "future"), ("keygen Ann --expires 999999999999999999y", 37, "3y"),
        ("keygen Ann", 67, "--passphrase-file"), ("keygen Ann --passphrase-file absent", 61, "absent"),
        ("keygen Ann --passphrase-file /dev/null", 67, "empty"), ("keygen Ann --passphrase secret", 37, "passphrase"),
        ("keygen Ann --no-passphrase --passphrase-file /dev/null", 83, "--no-passphrase"),
        ("encrypt --ask-password", 67, "--password-file"), ("encrypt --password-file /dev/null", 41, "empty"),
        ("encrypt --password-file -", 83, "standard input"), ("encrypt -r ann --armor --binary", 83, "--binary"),
        ("encrypt -r ann@example.org", 61, "ann@example.org"), ("sign", 61, "keygen"),
        ("sign --clear --inline", 83, "--inline"), ("decrypt absent", 61, "absent"), ("decrypt", 41, ""),
        ("decrypt .", 1, "directory"), ("import", 41, ""), ("verify --json -o -", 83, "JSON"), ("show Ann", 61, "Ann"),
        ("delete Ann --yes", 61, "Ann"), ("store recover", 67, "--recovery-code-file"),
    ])
    func aRefusalHasItsStatusAndCreatesNothing(line: String, status: Int32, phrase: String) throws {
        let user = try User()
        let outcome = try user.attempt(line.split(separator: " ").map(String.init))
        outcome.expectRefusal(status)
        #expect(phrase.isEmpty || outcome.errors.contains(phrase), "\(outcome.errors)")
        #expect(try user.folder.entries() == [])
    }

    @Test func workThatNeedsNoStoreCreatesNone() throws {
        let (ann, guest) = (try User(), try User())
        let key = try ann.keygen("Ann")
        try guest.file("ann.asc", ann.run("export", key).text)
        try guest.file("password", "herons\n")
        let letter = try guest.run("encrypt", "-R", "ann.asc", "--password-file", "password", input: "hi".bytes).output
        #expect(try ann.run("decrypt", input: letter).text == "hi")
        #expect(try guest.run("decrypt", "--password-file", "password", input: letter).text == "hi")
        let signed = try ann.run("sign", "--inline", input: "hi".bytes).output
        #expect(try guest.run("verify", "--signer-file", "ann.asc", input: signed).text == "hi")
        #expect(try guest.run("list", "--json", "--yes").line == "[]")
        #expect(try guest.folder.entries() == ["ann.asc", "password"])

        let homeless = guest.with(["HOME": nil, "CYPHER_HOME": nil])
        #expect(try homeless.run("encrypt", "-R", "ann.asc").text.hasPrefix("-----BEGIN PGP MESSAGE"))
        try homeless.attempt("list").expectRefusal(19, "--home")
    }

    @Test func theStoreIsPrivateAndLiesWhereTheEnvironmentSays() throws {
        let ann = try User().with(["CYPHER_HOME": nil])
        try ann.shell("umask 0; cypher keygen Ann --no-passphrase").succeeded()
        #expect(try ann.permissions(".local/share/cypher") == 0o700)
        #expect(try ann.permissions(".local/share/cypher/store.db") == 0o600)
        #expect(try ann.permissions(".local/state/cypher") == 0o700)
        let secret = try #require(ann.folder.entries().first { $0.hasPrefix(".local/state/cypher/") })
        #expect(try ann.permissions(secret) == 0o600)

        try ann.with(["XDG_DATA_HOME": ann.folder["data"], "XDG_STATE_HOME": ann.folder["state"]]).keygen("Ann")
        try ann.with(["CYPHER_HOME": "unused"]).keygen("Ann", "--home", "chosen")
        #expect(ann.has("data/cypher/store.db") && ann.has("state/cypher") && ann.has("chosen/store/store.db"))
        #expect(!ann.has("unused"))
    }

    @Test func colourIsForTerminalsAndHonoursNoColor() throws {
        func error(_ variables: [String: String?]) throws -> String {
            let terminal = try PseudoTerminal()
            _ = try User().with(["TERM": "xterm"]).with(variables).start("sign", on: terminal, showing: [2]).finish()
            return try terminal.screen()
        }
        #expect(try error([:]).contains("\u{1B}["))
        #expect(try error(["NO_COLOR": "1"]).hasPrefix("error: "))
        #expect(try User().with(["TERM": "xterm"]).attempt("sign").errors.hasPrefix("error: "))
    }

    @Test func aTerminalGetsNeitherBinaryDataNorControlCharacters() throws {
        let (ann, terminal) = (try User(), try PseudoTerminal())
        let key = try ann.keygen("Ann")
        try ann.start("export", key, "--binary", on: terminal, showing: [1]).finish().expectRefusal(83, "terminal")
        try ann.run("encrypt", "-r", key, "-o", "binary", input: [0, 1, 0xFF])
        try ann.start("decrypt", "binary", on: terminal, showing: [1]).finish().expectRefusal(1, "-o FILE")
        #expect(try terminal.screen() == "")

        try ann.run("encrypt", "-r", key, "-o", "text", input: "a\u{1B}[2Jb\u{202E}c".bytes)
        try ann.start("decrypt", "text", on: terminal, showing: [1]).finish().succeeded()
        let shown = try terminal.screen()
        #expect(shown.contains("[2Jb") && !shown.unicodeScalars.contains { ["\u{1B}", "\u{202E}"].contains($0) })
    }
}
