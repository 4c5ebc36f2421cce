import TestSupport
import Testing

@Suite struct MainJobTests {
    @Test(arguments: ["universal", "advanced"])
    func aSignedMessageGoesThroughAPipe(profile: String) throws {
        let ann = try User()
        try ann.keygen("Ann", "--profile", profile)
        let outcome = try ann.shell("echo hello | cypher encrypt -r ann@example.org --sign | cypher decrypt")
        #expect(try outcome.succeeded().text == "hello\n")
        #expect(outcome.errors.contains("Good signature from Ann <ann@example.org>"))
    }

    @Test func aMistypedPassphraseIsAskedForAgain() throws {
        let (ann, terminal) = (try User(), try PseudoTerminal())
        try ann.run("keygen", "Ann", "--passphrase-file", ann.file("passphrase", "right\n"))
        let sign = try ann.start("sign", on: terminal)
        for answer in ["wrong", "right"] {
            try terminal.read(until: "Passphrase of your store, to sign as Ann: ")
            #expect(!terminal.echoes)
            try terminal.type(answer + "\n")
        }
        try sign.send("text".bytes)
        let signature = try sign.finish().succeeded()
        try ann.run("verify", "--signature", ann.file("text.sig", signature.text), input: "text".bytes)
        #expect(terminal.echoes)
    }
}
