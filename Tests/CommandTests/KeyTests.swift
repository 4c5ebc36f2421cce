import Foundation
import TestSupport
import Testing

/// The part of `list --json` that scripts may rely on.
struct Listed: Decodable, Equatable {
    let fingerprint: String
    let userIDs: [String]
    let version: Int
    let hasSecret: Bool
    let status: String
    let created: String
    let expires: String?
}

extension User {
    func keys() throws -> [Listed] { try run("list", "--json").json() }
}

@Suite struct KeyTests {
    let ann: User
    let bob: User
    let key: String

    init() throws {
        (ann, bob) = (try User(), try User())
        key = try ann.keygen("Ann")
    }

    @Test func keygenPrintsTheFingerprintAloneAndSaysWhatToDoNext() throws {
        let made = try ann.run("generate", "One", "Two", "--profile", "b", "--expires", "2099-03-01")
        #expect(made.line.count == 64 && made.line.allSatisfy("0123456789ABCDEF".contains))
        for phrase in ["Back it up", "Share it", "GnuPG cannot read"] { #expect(made.errors.contains(phrase)) }
        try ann.keygen("Three", "--expires", "never")

        let keys = try ann.keys()
        try #require(keys.map(\.version) == [4, 6, 4])
        #expect(keys[1].fingerprint == made.line && keys[1].userIDs == ["One", "Two"])
        #expect(keys[1].expires == "2099-03-01T00:00:00Z" && keys[2].expires == nil)
        #expect(keys.allSatisfy { $0.hasSecret && $0.status == "valid" })
        let times = try [keys[0].created, #require(keys[0].expires)].map { try Date($0, strategy: .iso8601) }
        #expect((1095...1096).contains(times[1].timeIntervalSince(times[0]) / 86_400))
        try ann.attempt("keygen", "Ann\u{1B}[2J").expectRefusal(37)
    }

    @Test(arguments: ["universal", "advanced"])
    func aSecretKeyMovesUnderAPasswordAndBringsARevocation(profile: String) throws {
        let moved = try ann.keygen("Moved", "--profile", profile)
        let letter = try ann.run("encrypt", "-r", moved, input: "hi".bytes).output
        try ann.attempt("export", moved, "--secret").expectRefusal(67, "--password-file")
        let secret = try ann.run("export", moved, "--secret", "--password-file", ann.file("password", "herons")).output

        try bob.attempt("import", "--no-passphrase", input: secret).expectRefusal(67, "--password-file")
        #expect(!bob.has("home"))
        try bob.run("import", "--no-passphrase", "--password-file", ann.folder["password"], input: secret)
        #expect(try bob.run("decrypt", input: letter).text == "hi")
        try ann.run("import", input: bob.run("export", moved, "--revocation").output)
        #expect(try ann.keys().map(\.status) == ["valid", "revoked"])
    }

    @Test func aBadImportChangesNothing() throws {
        let secret = try ann.run("export", key, "--secret", "--password-file", ann.file("password", "herons")).output
        try bob.keygen("Bob")
        try bob.file("ann.asc", ann.run("export", key).text)
        let (wrong, before) = (try bob.file("wrong", "egrets"), try bob.snapshot())
        try bob.attempt("import", "ann.asc", "-", "--password-file", wrong, input: secret).expectRefusal(67)
        try bob.attempt("import", "ann.asc", "wrong").expectRefusal(41, "wrong")
        try bob.attempt("import", input: ann.run("sign").output).expectRefusal(41, "verify")
        #expect(try bob.snapshot() == before)
    }

    @Test func aRevocationThatComesBeforeItsKeyIsKept() throws {
        try bob.attempt("import", input: ann.run("export", key, "--revocation").output).expectRefusal(61, "kept")
        #expect(try bob.keys().isEmpty)
        try bob.run("import", input: ann.run("export", key).output)
        #expect(try bob.keys().map(\.status) == ["revoked"])
    }

    @Test(arguments: [[], ["--reason", "compromised"], ["--reason", "retired"]])
    func aRevokedKeyOnlyDecrypts(reason: [String]) throws {
        let letter = try ann.run("encrypt", "-r", key, input: "hi".bytes).output
        let signed = try ann.run("sign", "--inline", input: "hi".bytes).output
        try bob.run("import", input: ann.attempt(["revoke", key, "--yes"] + reason).succeeded().output)
        #expect(try bob.keys().map(\.status) == ["revoked"])
        try bob.attempt("encrypt", "-r", key).expectRefusal(17, "revoked")
        try ann.attempt("sign").expectRefusal(79, "revoked")
        #expect(try ann.run("decrypt", input: letter).text == "hi")
        if !reason.contains("retired") { try bob.attempt("verify", input: signed).expectRefusal(3, "revoked") }
    }

    @Test func aUserIDOrASubkeyIsRevokedAlone() throws {
        struct Shown: Decodable { let subkeys: [Subkey] }
        struct Subkey: Decodable { let fingerprint: String }
        let both = try ann.run("keygen", "<home@example.org>", "<work@example.org>").line
        try ann.attempt("revoke", both, "--user-id", "work@example.org", "--reason", "bored", "-y").expectRefusal(37)
        try ann.run("revoke", both, "--user-id", "work@example.org", "--yes")
        try ann.attempt("encrypt", "-r", "work@example.org").expectRefusal(17, "revoked")
        try ann.run("encrypt", "-r", "home@example.org")

        let subkey = try #require(ann.run("show", both, "--json").json(as: Shown.self).subkeys.first)
        try ann.run("revoke", both, "--subkey", subkey.fingerprint, "--yes")
        try ann.attempt("encrypt", "-r", both).expectRefusal(17)
        try ann.run("sign", "--key", both)
    }

    @Test func whatCannotBeUndoneAsksFirst() throws {
        let (terminal, before) = (try PseudoTerminal(), try ann.snapshot())
        try ann.attempt("revoke", key).expectRefusal(19, "--yes")
        try ann.attempt("delete", key, "--secret").expectRefusal(19, "--yes")
        try ann.attempt("delete", key, "--yes").expectRefusal(19, "--secret")
        try ann.attempt("delete", String(key.suffix(16)), "--secret", "--yes").expectRefusal(19, "whole fingerprint")
        let revoke = try ann.start("revoke", key, "-o", "revoked.asc", on: terminal)
        try terminal.answer("[y/N] ", "")
        #expect(try revoke.finish().status == 1)
        #expect(try ann.snapshot() == before)

        for (typed, left) in [("yes", 1), (String(key.suffix(8)), 0)] {
            let delete = try ann.start("delete", key, "--secret", on: terminal)
            try terminal.answer("[y/N] ", "y", "to go ahead: ", typed)
            #expect(try delete.finish().status == left)
            #expect(try ann.keys().count == left)
        }
    }

    @Test func anAmbiguousNameListsItsMatches() throws {
        let other = try ann.run("keygen", "Ann <ann@work.example>").line
        try ann.attempt("encrypt", "-r", "ann").expectRefusal(73, key, other)
    }

    @Test func theStoreShowsNoNameAndNoFingerprint() throws {
        let file = Data(try ann.folder.read("home/store/store.db"))
        for clue in ["example.org".bytes, key.bytes, key.lowercased().bytes, hex(String(key.suffix(16)))] {
            #expect(file.range(of: Data(clue)) == nil)
        }
    }
}
