import TestSupport
import Testing

@Suite struct PasswordEncodingTests {
    @Test(arguments: [#"'\377\376g\0\374\0\r\0\n\0'"#, #"'\376\377\0g\0\374'"#, #"'g\0\374\0'"#, #"'gü\r'"#])
    func aPasswordFileMeansTheSameHoweverItWasSaved(saved: String) throws {
        let outcome = try User().shell(
            """
            printf \(saved) > saved; printf gü > plain
            echo hello | cypher encrypt --password-file saved | cypher decrypt --password-file plain
            """)
        #expect(try outcome.succeeded().text == "hello\n")
    }

    @Test func aLatin1FileOpensAMessage() throws {
        let user = try User()
        let message = try user.run("encrypt", "--password-file", user.file("plain", "gü"), input: "hello".bytes).output
        #expect(
            try user.shell(#"cypher decrypt --password-file <(printf 'g\374\r\n')"#, input: message).text == "hello")
        try user.shell(#"cypher decrypt --password-file <(printf 'g\375')"#, input: message).expectRefusal(29)
        try user.attempt("decrypt", "--password-file", "/dev/null", input: message).expectRefusal(29, "is empty")
    }
}
