import Foundation
import TestSupport
import Testing

/// The stores in Fixtures/ stand for those on users' disks: every later version must open them.
@Suite struct SampleStoreTests {
    static let samples = ((try? FileManager.default.contentsOfDirectory(atPath: projectPath("Fixtures"))) ?? [])
        .filter { $0.hasPrefix("store-") }.sorted()

    @Test func thePresentFormatHasItsSamples() throws {
        let ann = try User()
        try ann.keygen("Ann")
        // SQLite keeps the user version in bytes 60 to 63.
        let format = try ann.folder.read("home/store/store.db")[60..<64].reduce(0) { $0 << 8 | Int($1) }
        for mode in ["device", "standard", "high"] { #expect(Self.samples.contains("store-\(format)-tagged-\(mode)")) }
    }

    @Test(arguments: samples)
    func aSampleOpensAndTakesANewKey(name: String) throws {
        let ann = try owner(of: name)
        #expect(try ann.keys().map(\.hasSecret) == [true, true, false])
        try expectLettersOpen(ann)
        try ann.run("encrypt", "-r", "bob@example.org")
        try ann.run("keygen", "New")
        #expect(try ann.keys().count == 4)
        #expect(try ann.run("config", "get", "vault-keep").line == "30d")
        #expect(try ann.run("config", "get", "privacy-lock").line == (name.hasSuffix("-high") ? "on" : "off"))
        #expect(try ann.run("vault", "list").text.contains(/expiring +0 bytes +\S+ +29\d\d-/))
        try ann.run("store", "check")
    }

    @Test(arguments: samples.filter { $0.hasSuffix("-standard") })
    func aSampleIsRecoveredWithItsCode(name: String) throws {
        let ann = try owner(of: name)
        try FileManager.default.removeItem(atPath: ann.folder["home/device"])
        try ann.file("passphrase", "a new one")
        try ann.run("store", "recover", "--recovery-code-file", "recovery-code", "--new-passphrase-file", "passphrase")
        try expectLettersOpen(ann)
    }

    /// Works on a copy, with the permissions that git does not keep.
    private func owner(of sample: String) throws -> User {
        let user = try User().with(["SAMPLE": projectPath("Fixtures/\(sample)")])
        try user.shell(#"cp -R "$SAMPLE"/. . && chmod -R go= ."#).succeeded()
        return user.with(["CYPHER_PASSPHRASE_FILE": user.has("passphrase") ? "passphrase" : nil])
    }

    private func expectLettersOpen(_ user: User) throws {
        for letter in ["universal.asc", "advanced.asc"] {
            #expect(try user.run("decrypt", letter).text.hasSuffix("Meet me at noon.\n"))
        }
        #expect(try user.run("vault", "get", "kept").text.hasSuffix("Meet me at noon.\n"))
    }
}
