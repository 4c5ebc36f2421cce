import Foundation
import TestSupport
import Testing

/// Where data goes, and what is left when it cannot get there.
@Suite struct OutputTests {
    let ann: User

    init() throws {
        ann = try User()
        try ann.keygen("Ann")
        try ann.file("plain", "hello\n")
        try ann.run("encrypt", "plain", "-r", "Ann", "-o", "letter")
    }

    @Test func anExistingFileIsKeptUnlessForcedAndTheWorkSucceeds() throws {
        try ann.file("kept", "old")
        try ann.attempt("decrypt", "letter", "-o", "kept").expectRefusal(59, "--force")
        try ann.attempt("decrypt", "plain", "-o", "kept", "--force").expectRefusal(41)
        #expect(try ann.folder.read("kept").text == "old")
        try ann.run("decrypt", "letter", "-o", "kept", "--force")
        #expect(try ann.folder.read("kept").text == "hello\n")
        #expect(try ann.permissions("kept") == 0o600)
    }

    @Test func anInputIsNeverTheOutput() throws {
        try ann.shell("ln plain hard; ln -s plain soft; cypher export Ann -o cert").succeeded()
        let before = try ann.snapshot()
        for line in [
            "cypher encrypt -r Ann plain -fo plain", "cypher encrypt -r Ann plain -fo hard",
            "cypher sign plain -fo soft", "cypher sign -fo plain < plain", "cypher sign plain >> plain",
            "cypher encrypt -R cert plain -fo cert", "cypher decrypt letter --signer-file cert -fo cert",
            "cypher decrypt letter --password-file plain -fo plain", "cypher export Ann -fo home/store/store.db",
            "cypher export Ann --passphrase-file plain -fo plain",
            "CYPHER_PASSPHRASE_FILE=plain cypher decrypt letter -fo plain",
        ] {
            #expect(try ann.shell(line).status == 83, "\(line)")
        }
        #expect(try ann.snapshot() == before)
    }

    @Test func secretsAndPlaintextArePrivateWhateverTheUmask() throws {
        let lines = [
            "umask 022", "cypher decrypt letter -o opened", "cypher export Ann --revocation -o revocation",
            "cypher export Ann --secret --password-file plain -o secret", "cypher export Ann -o certificate",
            "cypher sign --inline plain | cypher verify -o verified",
        ]
        try ann.shell(lines.joined(separator: " && ")).succeeded()
        for name in ["opened", "revocation", "secret", "verified"] { #expect(try ann.permissions(name) == 0o600) }
        #expect(try ann.permissions("certificate") == 0o644)
    }

    @Test func anArgumentThatIsNotUTF8IsRefusedRatherThanAltered() throws {
        let before = try ann.snapshot()
        try ann.shell(#"cypher decrypt letter -o $'caf\xE9'"#).expectRefusal(1, "UTF-8")
        try ann.shell(#"cypher decrypt $'caf\xE9'"#).expectRefusal(1, "UTF-8")
        try ann.shell(#"cypher keygen $'Ren\xE9'"#).expectRefusal(37, "UTF-8")
        #expect(try ann.snapshot() == before)
        try ann.run("decrypt", "letter", "-o", "caf\u{FFFD}")
    }

    @Test func theNameOrAnOptionChoosesArmor() throws {
        for (words, isArmored) in [
            (["a.asc"], true), (["a.gpg"], false), (["a.pgp"], false), (["a.sig"], false),
            (["b.gpg", "--armor"], true), (["b.asc", "--binary"], false),
        ] {
            try ann.attempt(["encrypt", "plain", "-r", "Ann", "-o"] + words).succeeded()
            #expect(try ann.folder.read(words[0]).starts(with: "-----BEGIN".utf8) == isArmored)
            #expect(try ann.run("decrypt", words[0]).text == "hello\n")
        }
    }

    @Test func aFIFOOrADeviceIsWrittenInPlace() throws {
        let line = "mkfifo fifo; timeout 20 cat fifo & cypher decrypt letter -fo fifo && wait $! && test -p fifo"
        #expect(try ann.shell(line).succeeded().text == "hello\n")
        #expect(try ann.shell("cypher decrypt letter -o /dev/stdout | cat").succeeded().text == "hello\n")
        try ann.shell("cypher decrypt letter -o /dev/null && test -c /dev/null").succeeded()
    }

    @Test func anOutputThatFailsLeavesNoFileAndAnUnchangedStore() throws {
        try ann.shell("head -c 3000000 /dev/zero | tee large | cypher encrypt -r Ann -o large.pgp").succeeded()
        let (files, keys) = (try ann.folder.entries(), try ann.run("list", "--json").text)
        for line in [
            "cypher decrypt letter -o /dev/full", "cypher encrypt -r Ann large > /dev/full",
            "cypher list > /dev/full", "cypher keygen Bob > /dev/full", "cypher revoke Ann --yes > /dev/full",
            "cypher export Ann --secret --password-file plain > /dev/full", "cypher keygen Bob >&-",
            "ulimit -f 100; cypher decrypt large.pgp -o opened", "ulimit -f 100; cypher encrypt -r Ann large -o sealed",
            "ulimit -f 1; cypher keygen Bob", "cypher decrypt large.pgp | true", "cypher encrypt -r Ann large | true",
        ] {
            try ann.shell(line).expectRefusal(1)
            #expect(try ann.run("list", "--json").text == keys, "\(line)")
            #expect(try ann.folder.entries() == files, "\(line)")
        }
    }

    @Test(arguments: [SIGINT, SIGTERM, SIGKILL])
    func aSignalLeavesNoPartialFile(signal: Int32) throws {
        let before = try ann.snapshot()
        let encrypt = try ann.start("encrypt", "-r", "Ann", "-o", "partial")
        // More than a pipe holds, so the work is under way when this returns.
        try encrypt.send([UInt8](repeating: 7, count: 4 << 20))
        encrypt.signal(signal)
        #expect(try encrypt.finish().status == 128 + signal)
        #expect(try ann.snapshot() == before)
    }
}

extension User {
    /// Every file of this user, the store included, with its contents.
    func snapshot() throws -> [String: Data?] {
        Dictionary(
            uniqueKeysWithValues: try folder.entries().map { ($0, FileManager.default.contents(atPath: folder[$0])) })
    }
}
