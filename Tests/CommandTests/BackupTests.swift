import Foundation
import TestSupport
import Testing

@Suite struct BackupTests {
    static let samples = ((try? FileManager.default.contentsOfDirectory(atPath: projectPath("Fixtures"))) ?? [])
        .filter { $0.hasPrefix("backup-") }

    let old: User
    let new: User

    init() throws {
        (old, new) = (try User(), try User())
        for user in [old, new] { try user.file("password", "seven herons wading") }
    }

    private func backup() throws -> [UInt8] { try old.run("backup", "--password-file", "password", "--binary").output }

    private func restore(_ backup: [UInt8], _ more: String...) throws -> Outcome {
        try new.attempt(["restore", "--password-file", "password", "--no-passphrase"] + more, input: backup)
    }

    @Test func everythingComesBack() throws {
        let bob = try User()
        let contacts = [try bob.keygen("Bob"), try bob.keygen("Bob")]
        let keys = [try old.keygen("Amy", "--profile", "advanced"), try old.keygen("Ann")]
        for contact in contacts { try old.learn(contact, from: bob) }
        try old.run("contact", "verify", "bob@example.org", contacts[1])
        try old.run("certify", contacts[0], "--user-id", "Bob <bob@example.org>", "--yes")
        try old.run("config", "set", "encrypt-to-self", "on")
        var random = SeededRandom(seed: 6)
        let item = random.bytes(600_001)
        try old.run("vault", "put", "a name, with spaces", "--keep", "1y", input: item)
        try old.run("vault", "put", "empty")

        let backup = try backup()
        #expect(try old.show(keys[0]).backedUp == true)
        for _ in 0..<2 { #expect(try !restore(backup).succeeded().errors.contains("warning")) }
        let questions = [
            ["list", "--json"], ["show", "bob@example.org", "--json"], ["show", contacts[0], "--json"],
            ["config", "list"],
            ["vault", "list", "--json"], ["vault", "get", "a name, with spaces"], ["export", "--revocation"] + keys,
        ]
        for words in questions { #expect(try new.attempt(words).succeeded().output == old.attempt(words).output) }
        for key in keys {
            #expect(try new.run("decrypt", input: old.run("encrypt", "-r", key, input: "hi".bytes).output).text == "hi")
        }
    }

    @Test func theStoreKeepsWhatItHas() throws {
        let (theirs, ours) = (try old.keygen("Ann"), try new.keygen("Ann"))
        try old.run("config", "set", "default-key", theirs)
        try new.run("config", "set", "default-key", ours)
        try old.run("vault", "put", "note", input: "old".bytes)
        try new.run("vault", "put", "note", input: "newer".bytes)
        let backup = try backup()
        try new.run("import", input: old.run("revoke", theirs, "--yes").output)

        #expect(try restore(backup).succeeded().errors.contains("--force"))
        #expect(try new.show(theirs).status == "revoked")
        #expect(
            try [new.show("ann@example.org").fingerprint, new.run("config", "get", "default-key").line] == [ours, ours])
        #expect(try new.run("vault", "get", "note").text == "newer")
        try restore(backup, "--force").succeeded()
        #expect(try new.run("vault", "get", "note").text == "old")
    }

    @Test func contactsStayUnderThePrivacyLock() throws {
        let bob = try User()
        try old.learn(bob.keygen("Bob"), from: bob)
        let locked = ["--passphrase-file", "passphrase"]
        for user in [old, new] { try user.file("passphrase", "nine otters asleep") }
        try old.attempt(["config", "set", "privacy-lock", "on"] + locked).succeeded()
        let backup = try old.attempt(["backup", "--password-file", "password"] + locked).succeeded().output

        try new.attempt("restore", "--password-file", "passphrase", input: backup).expectRefusal(29, "cypher backup")
        try new.attempt("restore", "--password-file", "password", input: backup).expectRefusal(67)
        #expect(!new.has("home"))
        try new.attempt(["restore", "--password-file", "password"] + locked, input: backup).succeeded()
        try new.attempt("list").expectRefusal(67)
        #expect(try new.attempt(["list"] + locked).succeeded().text.contains("Bob"))
    }

    @Test func nothingIsRestoredFromWhatIsNotAWholeBackup() throws {
        try old.attempt("backup", "--password-file", "password").expectRefusal(61, "no store")
        let key = try old.keygen("Ann")
        var backup = try backup()
        try restore(backup.dropLast(30)).expectRefusal(41)
        backup[backup.count - 40] ^= 1
        try restore(backup).expectRefusal(29)
        try restore(old.run("encrypt", "-r", key, input: "cypher backup 1\nend 0\n".bytes).output)
            .expectRefusal(41, "not a backup")
        let texts: [(String, Int32)] = [
            ("hello\n", 41), ("cypher backup 2\n", 1), ("cypher backup 1\nsetting 9\n", 41),
        ]
        for (text, status) in texts {
            try restore(old.run("encrypt", "--password-file", "password", input: text.bytes).output).expectRefusal(
                status)
        }
        #expect(!new.has("home"))
    }

    @Test func thePresentFormatHasItsSample() throws {
        try old.keygen("Ann")
        let title = try old.run("decrypt", "--password-file", "password", input: backup()).text.prefix { $0 != "\n" }
        #expect(Self.samples.contains("backup-" + title.dropFirst("cypher backup ".count)))
    }

    @Test(arguments: samples)
    func aSampleRestores(name: String) throws {
        let folder = projectPath("Fixtures/\(name)")
        try restore([], "\(folder)/backup.asc").succeeded()
        #expect(try new.keys().map { try new.show($0.fingerprint).trust } == ["own", "own", "verified"])
        #expect(try new.show("bob@example.org").certifications.count == 1)
        #expect(try new.run("config", "get", "encrypt-to-self").line == "on")
        for words in [
            ["decrypt", "\(folder)/universal.asc"], ["decrypt", "\(folder)/advanced.asc"], ["vault", "get", "kept"],
        ] {
            #expect(try new.attempt(words).text.hasSuffix("Meet me at noon.\n"))
        }
    }
}
