import Foundation
import TestSupport
import Testing

@Suite struct VaultTests {
    private struct Item: Decodable {
        let name: String
        let size: Int
        let created: String
        let expires: String?
    }

    @Test func anItemIsPutListedReplacedAndDeleted() throws {
        let ann = try User()
        try ann.run("vault", "put", "door code", "--no-passphrase", input: "4711\n".bytes)
        try ann.run("vault", "put", "Taxes", ann.file("taxes", "owed"), "--keep", "7d")
        let items: [Item] = try ann.run("vault", "list", "--json").json()
        #expect(items.map(\.name) == ["Taxes", "door code"] && items.map(\.size) == [4, 5] && items[1].expires == nil)
        let times = try [items[0].created, items[0].expires ?? ""].map { try Date($0, strategy: .iso8601) }
        #expect(times[1].timeIntervalSince(times[0]) == 7 * 86_400)
        #expect(try ann.run("vault", "list").text.contains(#/door code +5 bytes +[-\d]+ +never/#))

        try ann.attempt("vault", "put", "Taxes", input: "paid".bytes).expectRefusal(59, "--force")
        try ann.attempt("vault", "get", "Taxes", "-o", "taxes").expectRefusal(59, "--force")
        try ann.attempt("vault", "get", "taxes", "-o", "copy").expectRefusal(61, "'taxes'")
        try ann.run("vault", "get", "Taxes", "-o", "copy")
        #expect(try ann.folder.read("copy").text == "owed" && ann.permissions("copy") == 0o600)
        try ann.run("vault", "put", "Taxes", "--force", input: "paid".bytes)
        #expect(try ann.run("vault", "get", "Taxes").text == "paid")

        try ann.attempt("vault", "delete", "Taxes").expectRefusal(19, "--yes")
        try ann.run("vault", "delete", "Taxes", "--yes")
        try ann.attempt("vault", "delete", "Taxes", "--yes").expectRefusal(61)
        #expect(try ann.run("vault", "get", "door code").text == "4711\n")
    }

    @Test(arguments: [
        ("put a --keep 0s", 37), ("put a --keep 7", 37), ("put a --keep 9999y", 37), ("put a\u{7}b", 37), ("put", 19),
        ("put a", 67), ("put a absent", 61), ("get a", 61), ("delete a", 61), ("list", 0), ("purge", 0),
    ])
    func nothingButAnItemCreatesAStore(line: String, status: Int32) throws {
        let user = try User()
        #expect(try user.attempt(["vault"] + line.split(separator: " ").map(String.init)).status == status)
        #expect(try user.folder.entries() == [])
    }

    @Test func namesAndContentsNeedThePassphraseAndAPurgeDoesNot() throws {
        let stranger = try User()
        let ann = try stranger.with(["CYPHER_PASSPHRASE_FILE": stranger.file("passphrase", "herons")])
        try ann.run("vault", "put", "payroll", input: "an invoice".bytes)
        try ann.run("vault", "put", "brief", "--keep", "1s", input: "soon gone".bytes)
        sleep(1)
        #expect(try stranger.run("vault", "purge").errors == "Erased 1 expired item.\n")
        #expect(try stranger.run("vault", "purge").errors == "")

        for words in [["list"], ["get", "payroll"], ["get", "absent"], ["put", "new"], ["delete", "payroll", "-y"]] {
            try stranger.attempt(["vault"] + words).expectRefusal(67)
        }
        try ann.attempt("vault", "get", "payroll", "--passphrase-file", ann.file("wrong", "egrets")).expectRefusal(67)
        #expect(try ann.run("vault", "get", "payroll").text == "an invoice")
        #expect(try ann.shell("grep -rE 'payroll|invoice' home").status == 1)
    }

    @Test func itemsOutliveResealsAndExpireUnderThePrivacyLock() throws {
        let stranger = try User()
        let ann = try stranger.with(["CYPHER_PASSPHRASE_FILE": stranger.file("old", "herons")])
        try ann.run("vault", "put", "kept", "--recovery-code-out", "code", input: "text".bytes)
        try ann.run("store", "passphrase", "--new-passphrase-file", ann.file("new", "egrets"))
        try ann.attempt("vault", "get", "kept").expectRefusal(67)
        #expect(try ann.run("vault", "get", "kept", "--passphrase-file", "new").text == "text")
        try ann.shell("rm -r home/device").succeeded()
        try ann.run("store", "recover", "--recovery-code-file", "code", "--new-passphrase-file", "old")

        try ann.run("config", "set", "privacy-lock", "on")
        try ann.run("config", "set", "vault-keep", "1s")
        try ann.run("vault", "put", "brief")
        try ann.run("config", "set", "vault-keep", "forever")
        sleep(1)
        #expect(try stranger.run("vault", "purge").errors == "Erased 1 expired item.\n")
        #expect(try ann.run("vault", "get", "kept").text == "text")
    }

    @Test func anyVaultCommandErasesWhatHasExpired() throws {
        let ann = try User()
        try ann.run("vault", "put", "brief", "--keep", "1s", "--no-passphrase", input: "soon gone".bytes)
        sleep(1)
        try ann.attempt("vault", "get", "brief").expectRefusal(61, "expired")
        #expect(try ann.run("vault", "purge").errors == "")
    }

    @Test func aStalledPipeHoldsUpNobodyElse() throws {
        let ann = try User()
        try ann.shell("head -c 8M /dev/zero | cypher vault put large --no-passphrase").succeeded()
        let writer = try ann.start("vault", "put", "slow")
        try writer.send([UInt8](repeating: 1, count: 1 << 20))
        try ann.shell("cypher vault get large | { head -c 1; cypher vault delete large --yes; cat; } | wc -c")
            .expectLine("\(8 << 20)")
        try writer.finish().succeeded()
        try ann.shell("cypher vault get slow | wc -c").expectLine("\(1 << 20)")
    }

    @Test func theLargestItemTakesLittleMemory() throws {
        let ann = try User()
        // The limit is on all private memory that can be written, stacks included.
        let limited = "prlimit --data=\(64 << 20) cypher vault"
        try ann.shell("head -c 256M /dev/zero | \(limited) put large --no-passphrase").succeeded()
        try ann.shell("\(limited) get large | cmp - <(head -c 256M /dev/zero)").succeeded()
    }
}

extension Outcome {
    fileprivate func expectLine(_ expected: String, at place: SourceLocation = #_sourceLocation) {
        #expect(status == 0 && line == expected, "\(errors)", sourceLocation: place)
    }
}
