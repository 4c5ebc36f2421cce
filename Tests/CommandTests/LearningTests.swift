import Foundation
import TestSupport
import Testing

@Suite struct LearningTests {
    /// The home is a file and the passphrase file is missing, so any use of either would fail.
    private func newcomer() throws -> User {
        let user = try User()
        try user.file("home", "not a folder")
        return user.with(["CYPHER_PASSPHRASE_FILE": "absent"])
    }

    /// The tutorial enters its folder, from where a relative name no longer leads to it.
    @Test func theTutorialRunsInAPipeAndLeavesNothing() throws {
        let user = try newcomer().with(["TMPDIR": "."])
        let outcome = try user.run("tutorial")
        for phrase in ["Made a key for Ann", "Verified Bob", "\nMeet me at noon.\n", "Good signature", "Your turn"] {
            #expect(outcome.text.contains(phrase), "\(phrase)")
        }
        #expect(try user.folder.entries() == ["home"])
    }

    @Test(arguments: [SIGINT, SIGTERM, SIGHUP])
    func theTutorialCleansUpAfterASignal(signal: Int32) throws {
        let (user, terminal) = (try newcomer(), try PseudoTerminal(columns: 200))
        let tutorial = try user.start("tutorial", on: terminal, showing: [0, 1, 2])
        try terminal.read(until: "--no-passphrase")
        try terminal.type("\n")
        try terminal.read(until: "bob$")
        #expect(try user.folder.entries().contains { $0.hasSuffix("ann/store/store.db") })
        if signal == SIGINT { try terminal.type("\u{3}") } else { tutorial.signal(signal) }
        #expect(try tutorial.finish().status == 128 + signal)
        #expect(try user.folder.entries() == ["home"])
    }

    @Test func theSelfTestPassesAndLeavesNothing() throws {
        struct Result: Decodable { let name: String, passed: Bool }
        let user = try newcomer()
        let results: [Result] = try user.run("selftest", "--json").json()
        #expect(results.allSatisfy { $0.passed })
        for part in ["Ed448", "Argon2id", "universal", "advanced", "sealing"] {
            #expect(results.contains { $0.name.contains(part) })
        }
        #expect(try user.folder.entries() == ["home"])
    }

    @Test func completionOffersStoredKeysButNoHostileAddress() throws {
        let user = try User()
        let ann = try user.keygen("Ann")
        let eve = try user.run("keygen", "Eve <$(reboot)@example.org>").line
        func offered(_ line: String) throws -> Set<String> {
            let lines = try user.run("complete", "--", line).text.split(
                separator: "\n", omittingEmptySubsequences: false)
            return Set(lines.dropFirst(2).dropLast().map { String($0.prefix { $0 != "\t" }) })
        }
        #expect(try offered("cypher encrypt -r ") == ["ann@example.org", eve])
        #expect(try offered("cypher show \(ann.prefix(8))") == [ann])
        #expect(try offered("cypher --home elsewhere show ") == [])
        #expect(!user.has("elsewhere"))
    }

    @Test func completionNeverAsksForThePassphrase() throws {
        let (user, terminal) = (try User(), try PseudoTerminal())
        try user.file("passphrase", "herons")
        try user.run("keygen", "Ann <ann@example.org>", "--passphrase-file", "passphrase")
        try user.run("config", "set", "privacy-lock", "on", "--passphrase-file", "passphrase")
        #expect(
            try user.start("complete", "--", "cypher show a", on: terminal).finish().succeeded().text == "words\na\n")
        #expect(try terminal.screen() == "")
    }
}
