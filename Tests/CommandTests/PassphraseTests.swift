import Foundation
import TestSupport
import Testing

@Suite struct PassphraseTests {
    @Test func onlyWorkWithASecretNeedsThePassphrase() throws {
        let ann = try User()
        let made = try ann.run("keygen", "Ann", "--passphrase-file", ann.file("lf", "herons\n"))
        #expect(made.errors.contains("no recovery code was made"))
        let letter = try ann.run("encrypt", "-r", "Ann", input: "hi".bytes).output
        let certificate = try ann.run("export", "Ann").output
        try ann.run("import", input: certificate)
        try ann.run("export", "Ann", "--revocation")

        try ann.attempt("decrypt", input: letter).expectRefusal(67, "--passphrase-file")
        let wrong = ann.with(["CYPHER_PASSPHRASE_FILE": try ann.file("wrong", "herons\n\n")])
        try wrong.attempt("decrypt", input: letter).expectRefusal(67, "store recover")
        for file in [try ann.file("crlf", "herons\r\n"), try ann.file("bare", "herons")] {
            #expect(try wrong.run("decrypt", "--passphrase-file", file, input: letter).text == "hi")
        }
        try ann.attempt("keygen", "Bob", "--no-passphrase").expectRefusal(83)
        try ann.attempt("import", "--no-passphrase", input: certificate).expectRefusal(83)
        try ann.attempt("store", "recover", "--recovery-code-file", "lf").expectRefusal(67)
    }

    @Test func setUpOnATerminalShowsTheRecoveryCodeThereAlone() throws {
        let (ann, terminal) = (try User(), try PseudoTerminal())
        let keygen = try ann.start("keygen", "Ann", on: terminal)
        try terminal.answer(
            "Choose a passphrase: ", "one", "Once more: ", "two", "Choose a passphrase: ", "herons", "Once more: ",
            "herons")
        let made = try keygen.finish().succeeded()
        let screen = try terminal.screen()
        let code = try #require(screen.components(separatedBy: .whitespacesAndNewlines).first { $0.count == 39 })
        #expect(!screen.contains("herons") && !made.errors.contains(code) && made.line.count == 40)

        let recover = try ann.start("store", "recover", on: terminal)
        try terminal.answer("Recovery code: ", code.lowercased(), "New passphrase: ", "egrets", "Once more: ", "egrets")
        try recover.finish().succeeded()
        try ann.run("sign", "--passphrase-file", ann.file("new", "egrets"))
        try ann.attempt("sign", "--passphrase-file", ann.file("old", "herons")).expectRefusal(67)
    }

    @Test func theRecoveryCodeReplacesALostDeviceSecret() throws {
        let ann = try User().with(["CYPHER_PASSPHRASE_FILE": "passphrase"])
        try ann.file("passphrase", "herons")
        try ann.attempt("keygen", "Ann", "--recovery-code-out", "passphrase").expectRefusal(59)
        let made = try ann.run("keygen", "Ann", "--recovery-code-out", "code")
        #expect(try ann.permissions("code") == 0o600)
        #expect(try !made.errors.contains(ann.folder.read("code").text.dropLast()))
        let letter = try ann.run("encrypt", "-r", "Ann", input: "hi".bytes).output

        try FileManager.default.removeItem(atPath: ann.folder["home/device"])
        try ann.file("wrong", String(repeating: "A", count: 28))
        let (before, recover) = (try ann.snapshot(), ["store", "recover", "--recovery-code-file"])
        try ann.attempt("decrypt", input: letter).expectRefusal(67, "store recover")
        try ann.attempt("list").expectRefusal(67, "store recover")
        try ann.attempt(recover + ["wrong", "--new-passphrase-file", "passphrase"]).expectRefusal(67)
        try ann.attempt(recover + ["code"]).expectRefusal(67, "--new-passphrase-file")
        #expect(try ann.snapshot() == before)

        try ann.attempt(recover + ["code", "--new-passphrase-file", "passphrase"]).succeeded()
        #expect(try ann.run("decrypt", input: letter).text == "hi")
    }

    @Test(arguments: [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGABRT, SIGILL, SIGSEGV])
    func aSignalAtAPromptRestoresTheEcho(number: Int32) throws {
        let (ann, terminal) = (try User(), try PseudoTerminal())
        let keygen = try ann.start("keygen", "Ann", on: terminal)
        try terminal.read(until: "Choose a passphrase: ")
        #expect(!terminal.echoes)
        keygen.signal(number)
        #expect(try keygen.finish().status == 128 + number)
        #expect(terminal.echoes)
    }

    @Test func controlCAtAPromptRestoresTheEchoAndMakesNoStore() throws {
        let (ann, terminal) = (try User(), try PseudoTerminal())
        let keygen = try ann.start("keygen", "Ann", "--recovery-code-out", "code", on: terminal)
        try terminal.read(until: "Choose a passphrase: ")
        try terminal.type("her\u{03}")
        #expect(try keygen.finish().status == 128 + SIGINT)
        #expect(terminal.echoes)
        #expect(try ann.folder.entries() == [])
    }

    @Test func aPasswordIsAskedOnTheTerminalWhileStandardInputCarriesTheData() throws {
        let (ann, terminal) = (try User(), try PseudoTerminal())
        let encrypt = try ann.start("encrypt", "--ask-password", "-o", "letter", on: terminal)
        try encrypt.send("hi".bytes)
        try terminal.answer("Choose a password for the message: ", "herons", "Once more: ", "herons")
        try encrypt.finish().succeeded()

        try ann.attempt("decrypt", "letter").expectRefusal(29, "--password-file")
        try ann.attempt("decrypt", "letter", "--password-file", ann.file("wrong", "egrets")).expectRefusal(29)
        let decrypt = try ann.start("decrypt", "letter", on: terminal)
        try terminal.answer("Password of the message: ", "herons")
        #expect(try decrypt.finish().succeeded().text == "hi")
    }

    @Test func aPasswordTooCostlyForAnyMachineIsRefusedWithBothFigures() throws {
        let ann = try User()
        // A version 4 SKESK whose Argon2 asks for 2^31 KiB, then a SEIPDv1 packet (RFC 9580, 3.7.1.4).
        let zeros = { [UInt8](repeating: 0, count: $0) }
        let message = hex("C316 04 09 04") + zeros(16) + hex("01 04 1F D241 01") + zeros(64)
        try ann.attempt("decrypt", "--password-file", ann.file("password", "herons"), input: message)
            .expectRefusal(1, "2 TiB", "available")
    }
}

extension PseudoTerminal {
    /// Takes questions and answers by turns: waits for each question, and types its answer.
    func answer(_ dialogue: String...) throws {
        for turn in stride(from: 0, to: dialogue.count, by: 2) {
            try read(until: dialogue[turn])
            try type(dialogue[turn + 1] + "\n")
        }
    }
}
