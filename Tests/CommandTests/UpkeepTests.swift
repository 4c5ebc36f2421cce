import Foundation
import OpenPGP
import Primitives
import TestSupport
import Testing

/// What `show --json` prints.
struct Shown: Decodable {
    struct Subkey: Decodable {
        let fingerprint: String
        let status: String
        let expires: String?
        let backedUp: Bool?
    }

    let fingerprint: String
    let status: String
    let expires: String?
    let trust: String
    let backedUp: Bool?
    let userIDs: [String]
    let subkeys: [Subkey]
    let certifications: [[String: String]]
}

extension User {
    func show(_ key: String) throws -> Shown { try run("show", key, "--json").json() }
}

@Suite struct UpkeepTests {
    let ann: User
    let bob: User

    init() throws { (ann, bob) = (try User(), try User()) }

    @Test(arguments: ["universal", "advanced"])
    func rotationOutlastsRenewalAndKeepsOldMessages(profile: String) throws {
        let key = try ann.keygen("Ann", "--profile", profile)
        let old = try ann.run("encrypt", "-r", key, input: "old".bytes).output
        #expect(try ann.run("rotate", key).errors.contains("--secret"))
        try ann.run("expire", key, "2099-01-01")
        let shown = try ann.show(key)
        #expect(shown.subkeys.map(\.status) == ["expired", "valid"])
        #expect([shown.expires, shown.subkeys[1].expires] == Array(repeating: "2099-01-01T00:00:00Z", count: 2))

        try bob.learn(key, from: ann)
        let new = try bob.run("encrypt", "-r", key, input: "new".bytes).output
        #expect(try ann.run("inspect", input: new).text.components(separatedBy: "\n  for ").count == 2)
        #expect(try [old, new].map { try ann.run("decrypt", input: $0).text } == ["old", "new"])
    }

    @Test func beingBackedUpIsTrackedForEachSubkey() throws {
        let key = try ann.keygen("Ann")
        try ann.run("export", key, "--secret", "--password-file", ann.file("password", "tulip"))
        try ann.run("rotate", key)
        #expect(try ann.show(key).subkeys.map(\.backedUp) == [true, false])
        #expect(try ann.show(key).backedUp == false)
    }

    @Test func aKeyNearItsEndWarnsAndALapsedOneRenews() throws {
        let key = try ann.keygen("Ann", "--expires", "29d")
        #expect(try ann.run("sign").errors.contains("cypher expire \(key)"))
        let message = try ann.run("encrypt", "-r", key)
        let fromFile = try bob.run("encrypt", "-R", bob.file("ann.asc", ann.run("export", key).text))
        try ann.learn(bob.keygen("Bob"), from: bob)
        let certified = try ann.run("certify", "Bob", "--user-id", "Bob <bob@example.org>", "--yes")
        for use in [message, fromFile, certified, try ann.run("decrypt", input: message.output)] {
            #expect(use.errors.contains("expires on") && use.errors.contains("cypher expire"))
        }
        try ann.run("expire", key, "1s")
        Thread.sleep(forTimeInterval: 1.1)
        try ann.attempt("sign").expectRefusal(79, "expired", "cypher expire")
        try ann.attempt("rotate", key).expectRefusal(79, "expired")
        try ann.run("expire", key, "never")
        #expect(try ann.run("encrypt", "-r", key, "--sign").errors == "")
        try ann.attempt("expire", key, "2001-01-01").expectRefusal(37, "future")
    }

    @Test func onlyTheOwnerChangesAKeyAndNotOnceItIsRevoked() throws {
        let key = try ann.keygen("Ann")
        try bob.learn(key, from: ann)
        try ann.run("revoke", key, "--yes")
        for change in [["expire", key, "1y"], ["rotate", key], ["userid", "add", key, "Other"]] {
            try bob.attempt(change).expectRefusal(61, "no secret key")
            try ann.attempt(change).expectRefusal(79, "revoked")
        }
    }

    @Test func aUserIDIsAddedRevokedAndTakenUpAgain() throws {
        let (key, work) = (try ann.keygen("Ann"), "Ann <ann@work.example>")
        try ann.run("userid", "add", key, work)
        #expect(try ann.show("ann@work.example").userIDs == ["Ann <ann@example.org>", work])
        try ann.attempt("userid", "add", key, work).expectRefusal(1, "already")
        try ann.run("revoke", key, "--user-id", work, "--yes")
        try ann.attempt("encrypt", "-r", "ann@work.example").expectRefusal(17, "revoked")
        try ann.run("userid", "add", key, work)
        try ann.run("encrypt", "-r", "ann@work.example")
    }

    @Test func verifyingMovesOnlyTheAddressThatWasNamed() throws {
        let first = try bob.run("keygen", "Bob <bob@example.org>", "boss@example.org", "--no-passphrase").line
        let second = try bob.run("keygen", "Bob <bob@example.org>", "boss@example.org").line
        try ann.learn(first, from: bob)
        #expect(try ann.run("import", input: bob.run("export", second).output).errors.contains("stays its recipient"))
        try ann.attempt("contact", "verify", "bob@example.org", String(repeating: "A", count: 40)).expectRefusal(
            1, first)
        try ann.attempt("contact", "verify", "bob@example.org", String(second.suffix(16))).expectRefusal(37)
        #expect(try ann.show("bob@example.org").fingerprint == first)

        try ann.run("contact", "verify", "bob@example.org", second.lowercased())
        #expect(try ["bob@example.org", "boss@example.org"].map { try ann.show($0).fingerprint } == [second, first])
        let signed = try bob.run("sign", "--inline", "--key", second).output
        #expect(try ann.run("verify", input: signed).errors.contains("(verified)"))
        try ann.run("contact", "unverify", second)
        #expect(try ann.run("verify", input: signed).errors.contains("(unverified)"))
    }

    @Test func verifyingAKeyDoesNotHandItTheAddressesOfTrustedOnes() throws {
        let own = try ann.keygen("Ann")
        let boss = try bob.keygen("Boss")
        let (old, gone) = (try bob.keygen("Bob"), try bob.keygen("Gone"))
        let names = ["bob", "ann", "boss", "gone"].map { "\($0)@example.org" }
        let greedy = try bob.attempt(["keygen"] + names).succeeded().line
        try bob.run("revoke", greedy, "--user-id", "gone@example.org", "--yes")
        for key in [boss, old, gone, greedy] { try ann.learn(key, from: bob) }
        try ann.run("contact", "verify", boss, boss)
        let told = try ann.run("contact", "verify", greedy, greedy).errors
        #expect(told.contains("cypher contact verify boss@example.org \(greedy)"))
        #expect(try names.map { try ann.show($0).fingerprint } == [greedy, own, boss, gone])
        try ann.run("contact", "verify", "boss@example.org", greedy)
        #expect(try ann.show("boss@example.org").fingerprint == greedy)
    }

    @Test func revokingTheLastOfAKindSaysHowToGoOn() throws {
        let key = try ann.keygen("Ann")
        let subkey = try ann.show(key).subkeys[0].fingerprint
        #expect(try ann.run("revoke", key, "--subkey", subkey, "--yes").errors.contains("cypher rotate"))
        try ann.run("rotate", key)
        let told = try ann.run("revoke", key, "--user-id", "ann@example.org", "--yes").errors
        #expect(told.contains("cypher userid add") && !told.contains("cypher rotate"))
        #expect(try ann.run("list").text.contains("(revoked user ID)"))
    }

    @Test func aCertificationIsKeptApartAndCheckedOnArrival() throws {
        let (own, other, name) = (try ann.keygen("Ann"), try bob.keygen("Bob"), "Bob <bob@example.org>")
        try ann.learn(other, from: bob)
        try bob.learn(own, from: ann)
        try ann.attempt("certify", other, "--user-id", "bob@example.org", "--yes").expectRefusal(61)
        try ann.attempt("certify", other, "--user-id", name).expectRefusal(19, "--yes")
        let certified = try ann.run("certify", other, "--user-id", name, "--yes", "--binary").output
        #expect(try ann.show(other).certifications == [["userID": name, "by": own]])
        #expect(try ann.show(other).trust == "unverified")
        let plain = try bob.run("export", other).output
        #expect(try ann.run("export", other).output == plain)

        var packets: [Packet] = []
        let reader = PacketReader(MemorySource(certified))
        while try reader.peek() != nil { packets.append(try reader.takeWhole()) }
        packets[3] = Packet(.signature, packets[3].body.dropLast() + [packets[3].body[packets[3].body.count - 1] ^ 1])
        #expect(try bob.run("import", input: Array(packets.encoded)).errors.contains("do not verify"))
        #expect(try bob.run("export", other).output == plain)
        try bob.run("import", input: certified)
        #expect(try bob.show(other).certifications == [["userID": name, "by": own]])
        #expect(try bob.run("export", other).output != plain)
    }

    @Test func aLinkCarriesNoSecretAndHasALimit() throws {
        let secret = try ann.run("sop", "generate-key", "--no-armor", "Ann").output
        let link = "cypher://import/v1/" + Base64.urlSafe.encode(secret)
        try bob.attempt("import", link, "--yes").expectRefusal(41, "secret key")
        try bob.attempt("import", "--yes", input: link.bytes).expectRefusal(41, "secret key")
        try bob.attempt("import", "cypher://import/v2/AAAA").expectRefusal(41, "version 1")
        #expect(!bob.has("home"))
        let large = try ann.attempt(["keygen", "--no-passphrase"] + (0..<20).map { "Name \($0)" }).succeeded().line
        try ann.attempt("export", large, "--qr").expectRefusal(1, "too large")
    }

    @Test func settingsChooseTheSignerAndAddARecipient() throws {
        let keys = [try ann.keygen("Ann"), try ann.keygen("Amy")]
        try ann.learn(bob.keygen("Bob"), from: bob)
        try ann.attempt("config", "set", "default-key", "bob@example.org").expectRefusal(61)
        try ann.attempt("config", "set", "encrypt-to-self", "maybe").expectRefusal(37, "on or off")
        try ann.attempt("decrypt", input: ann.run("encrypt", "-r", "Bob").output).expectRefusal(29)
        try ann.run("config", "set", "default-key", "amy@example.org")
        try ann.run("config", "set", "encrypt-to-self", "on")
        #expect(try ann.run("config", "get", "default-key").line == keys[1])
        try ann.run("decrypt", "--signer", keys[1], input: ann.run("encrypt", "-r", "Bob", "--sign").output)
        try ann.run("delete", keys[1], "--secret", "--yes")
        #expect(try ann.run("config", "get", "default-key").text == "")
    }

    @Test func inspectShowsNeitherSecretsNorText() throws {
        let secret = try ann.run("sop", "generate-key", "Ann \u{202E}").output
        let signed = try ann.run("sop", "inline-sign", ann.file("key", secret.text), input: "the plan".bytes).output
        #expect(try bob.run("inspect", input: secret).text.hasPrefix("A secret key, NOT under a password"))
        #expect(try bob.run("inspect", input: signed).text.hasPrefix("A signed message\n  8 bytes of data"))
        let listed = try bob.run("inspect", "--packets", input: secret + signed).text
        #expect(
            listed.contains("Literal Data packet") && listed.contains("Ann \\u{202E}") && !listed.contains("the plan"))
        #expect(!bob.has("home"))
        try bob.attempt("inspect", input: "hello".bytes).expectRefusal(41)
    }

    @Test(arguments: ["universal", "advanced"])
    func inspectTellsScriptsTheKind(profile: String) throws {
        struct Part: Decodable {
            let kind: String
            let recipients: [String?]
            let passwords: Int
            let claimedSigners: [String?]
        }
        let key = try ann.keygen("Ann", "--profile", profile)
        let commands = [
            ["export", key], ["export", key, "--revocation"], ["encrypt", "-r", key], ["sign"], ["sign", "--clear"],
        ]
        let all = try commands.flatMap { try ann.attempt($0).succeeded().output }
        let outcome = try bob.run("inspect", "--json", input: all)
        let parts: [Part] = try outcome.json()
        #expect(parts.map(\.kind) == ["certificate", "revocation", "encryptedMessage", "signature", "signedMessage"])
        #expect(parts[2].recipients.count == 1 && parts[2].passwords == 0 && parts[3].claimedSigners == [key])
        #expect(outcome.text.contains(#""fingerprint": "\#(key)""#))
        try bob.attempt("inspect", "--json", "--packets", input: all).expectRefusal(83)
    }

    @Test func listAndShowEscapeAUserID() throws {
        try bob.run("import", "--no-passphrase", input: ann.run("sop", "generate-key", "Eve \u{1B}[2J\u{202E}").output)
        let shown = try bob.run("list").text + bob.run("show", bob.keys()[0].fingerprint).text
        #expect(shown.contains("Eve \\u{1B}[2J\\u{202E}") && !shown.contains("\u{1B}") && !shown.contains("\u{202E}"))
    }
}
