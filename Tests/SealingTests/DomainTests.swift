import Foundation
import Platform
import Primitives
import Sealing
import TestSupport
import Testing

struct DomainTests {
    let fixture: Fixture

    init() throws { fixture = try Fixture() }

    @Test func rowsAndIndexFollowAModel() throws {
        let store = try ProtectedStore.openOrCreate(fixture.home)
        var random = SeededRandom(seed: 1)
        var model: [[UInt8]: (value: [UInt8], terms: [[UInt8]])] = [:]
        let terms: [[UInt8]] = (0..<60).map { [$0] }
        for _ in 0..<5 {
            try store.write { transaction in
                for _ in 0..<80 {
                    let key = [UInt8(random.number(in: 0...99))]
                    guard random.number(in: 0...3) > 0 else {
                        model[key] = nil
                        try transaction.remove(in: .notes, key: key)
                        continue
                    }
                    let value = random.bytes(random.number(in: 0...50))
                    let chosen = (0..<random.number(in: 0...20)).map { _ in terms[random.number(in: 0...59)] }
                    model[key] = (value, chosen)
                    try transaction.put(value, in: .notes, key: key, indexedBy: chosen)
                    #expect(try transaction.value(in: .notes, key: key)?.array == value)
                }
            }
            let keys = model.keys.sorted { $0[0] < $1[0] }
            try fixture.open().read { snapshot in
                let rows = try snapshot.all(in: .notes)
                #expect(rows.map(\.key) == keys && rows.map(\.value.array) == keys.map { model[$0]?.value })
                let found = try terms.map { try snapshot.keys(in: .notes, indexedBy: $0) }
                #expect(found == terms.map { term in keys.filter { model[$0]?.terms.contains(term) == true } })
            }
            #expect(try store.check() == [])
        }
    }

    @Test func domainsAreApart() throws {
        try fixture.populate()
        let store = try fixture.open()
        #expect(try store.read { try $0.all(in: .settings).isEmpty })
        try store.write { try $0.put("other".bytes, in: .settings, key: Fixture.fingerprint) }
        #expect(try store.read { try $0.value(in: .notes, key: Fixture.fingerprint)?.text } == "Annabelle")
        #expect(try store.read { try $0.keys(in: .settings, indexedBy: "ann@".bytes) } == [])
    }

    @Test func theFilesArePrivateAndShowNothing() throws {
        let code = try #require(try fixture.populate())
        let stored = Data(try fixture.files().values.joined())
        let hidden = ["Annabelle", "ann@", "notes", Fixture.fingerprint.hex, Fixture.secret.text, code.text]
        for bytes in hidden.map(\.bytes) + [Fixture.fingerprint] { #expect(stored.range(of: Data(bytes)) == nil) }
        for name in try fixture.folder.entries() {
            let mode = try FileManager.default.attributesOfItem(atPath: fixture.folder[name])[.posixPermissions] as? Int
            #expect(mode == (name.contains("/") ? 0o600 : 0o700))
        }
    }

    @Test func readingCreatesAndChangesNothing() throws {
        #expect(try ProtectedStore.open(fixture.home) == nil)
        #expect(try fixture.folder.entries() == [])
        try fixture.populate()
        let before = try fixture.files()
        #expect(try fixture.unseal("one") == Fixture.secret)
        #expect(try fixture.open().check() == [])
        #expect(try fixture.files() == before)
    }

    @Test func aReadOnlyHomeCanBeRead() async throws {
        try fixture.populate()
        let paths = try [fixture.folder.path] + fixture.folder.entries().map { fixture.folder[$0] }
        for path in paths { chmod(path, 0o555) }
        defer { for path in paths { chmod(path, 0o700) } }
        await #expect(processExitsWith: .success) { [folder = fixture.folder.path as String] in
            // Permissions do not bind root.
            if getuid() == 0 { try #require(setuid(65534) == 0) }
            let store = try #require(try ProtectedStore.open(Home(folder: folder)))
            #expect(try store.check(with: store.authenticate(passphrase: "one".secret)) == [])
            let error = #expect(throws: (any Error).self) { try store.write { try $0.put([1], in: .notes, key: [1]) } }
            #expect(error.map { "\($0)" }?.hasSuffix("is read-only") == true)
        }
    }

    @Test func homeFollowsTheEnvironment() throws {
        func folders(_ environment: [String: String]) throws -> [String] {
            let home = try Home.standard { environment[$0] }
            return [home.storeFolder.text, home.deviceFolder.text]
        }
        #expect(try folders(["HOME": "/h", "CYPHER_HOME": "c"]) == ["c/store", "c/device"])
        #expect(try folders(["XDG_DATA_HOME": "/d", "XDG_STATE_HOME": "/s"]) == ["/d/cypher", "/s/cypher"])
        #expect(
            try folders(["HOME": "/h", "XDG_DATA_HOME": "relative"])
                == ["/h/.local/share/cypher", "/h/.local/state/cypher"])
        #expect(throws: SealingError.noHome) { try folders([:]) }
    }
}
