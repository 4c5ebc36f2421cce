import Primitives
import TestSupport
import Testing

@testable import Discovery
@testable import Keyring
@testable import OpenPGP
@testable import Profiles

@Suite struct DiscoveryTests {
    private static let address = "bob@example.org"
    private static let (advanced, direct) = ("//openpgpkey.example.org/", "//example.org/")
    private static let (vks, hkp) = ("/vks/v1/", "/pks/lookup")

    private let web = Pages()
    private let home: Fixture
    private let bob: NewKey

    init() throws { (home, bob) = (try Fixture(), try NewKey("Bob <bob@example.org>")) }

    private func sources() throws -> [any KeySource] {
        try home.keyring.sources(nil, keyserver: KeyserverURL("https://keys.example.org"), http: web)
    }

    @discardableResult
    private func fetch(_ target: LookupTarget = .address(address), accepting: Bool = false) throws -> [Fingerprint] {
        try home.keyring.fetch(target, from: sources(), acceptingChange: accepting) { _, _ in }
            .report.entries.map(\.key.fingerprint)
    }

    private func refresh() throws -> RefreshResult {
        try home.keyring.refresh(home.keyring.key("Bob"), from: sources())
    }

    private func expectRefusal(_ phrase: String, at place: SourceLocation = #_sourceLocation, _ body: () throws -> Any)
    {
        let error = #expect(throws: (any Error).self, sourceLocation: place) { try body() }
        #expect("\(error as Any)".contains(phrase), sourceLocation: place)
    }

    /// The example of the specification's section 3.1.
    @Test func anAddressHasTwoPlaces() throws {
        let location = try #require(WebKeyDirectory.Location("Joe.Doe@Example.ORG"))
        let file = "hu/iy9q119eutrkn8s1mk4r39qejnbu3n5q?l=Joe.Doe"
        #expect(location.advanced == "https://openpgpkey.example.org/.well-known/openpgpkey/example.org/" + file)
        #expect(location.direct == "https://example.org/.well-known/openpgpkey/" + file)
        #expect(WebKeyDirectory.Location("a+b&Ü#@example.org")?.direct.hasSuffix("?l=a%2Bb%26%C3%9C%23") == true)
    }

    @Test(arguments: ["localhost", "127.0.0.1", "[::1]", "example.org:8", "example.org/x", "a..org", "ü.org", "a.org#"])
    func onlyAHostsNameIsADomain(domain: String) {
        #expect(WebKeyDirectory.Location("bob@" + domain) == nil)
    }

    @Test func keyserverURLsAreRead() {
        let bases = [
            "hkp://a.org": "http://a.org:11371", "hkp://a.org:80/": "http://a.org:80", "HKPS://a.org": "https://a.org",
            "hkp://[::1]": "http://[::1]:11371", "https://a.org/keys/": "https://a.org/keys",
        ]
        for (text, base) in bases { #expect(KeyserverURL(text)?.base == base) }
        for text in ["a.org", "ldap://a.org", "hkp://", "hkp:///x", "hkp://u@a.org", "hkp://a.org?x", "hkp://a b"] {
            #expect(KeyserverURL(text) == nil)
        }
    }

    @Test func aKeyIDIsNotEnoughToAskFor() {
        #expect(LookupTarget(bob.fingerprint.keyID.description) == nil && LookupTarget("Bob") == nil)
        #expect(LookupTarget("0x\(bob.fingerprint)") == .fingerprint(bob.fingerprint))
    }

    @Test func theDirectMethodFollowsAnUnknownHost() throws {
        web.pages = [Self.advanced: .failure(.unknownHost), Self.direct: .keys(bob.packets)]
        #expect(try fetch() == [bob.fingerprint] && web.asked.count == 2)
        web.pages[Self.direct] = .failure(.unknownHost)
        expectRefusal("cannot reach example.org") { try fetch() }
    }

    @Test func aServerThatLacksAnInterfaceIsAskedByTheNext() throws {
        web.pages = [Self.vks: .status(400), "/pks/v2/": .status(501), Self.hkp: .keys(bob.packets)]
        #expect(try fetch() == [bob.fingerprint])
        web.pages = [Self.vks: .status(429)]
        expectRefusal("429") { try fetch() }
    }

    @Test func anAppendedUserIDDoesNotPassForTheAddress() throws {
        web.pages[Self.hkp] = .keys(try NewKey("Eve").packets + bob.packets[1...2])
        expectRefusal("not for bob@example.org") { try fetch() }
        #expect(try home.folder.entries() == [])
    }

    @Test func othersSignaturesAndSecretsAreLeftOut() throws {
        let eve = try NewKey("Eve")
        let praise = try eve.certifier.certification(of: bob.certificate.userIDs[0], on: bob.certificate.primaryKey)
        var packets = try bob.secretPackets() + eve.secretPackets().filter { $0.type == .secretSubkey }
        packets.insert(praise.packet, at: 3)
        web.pages[Self.advanced] = .keys(packets)
        try fetch()
        let key = try home.keyring.key("Bob")
        let whole = try #require(try home.keyring.read { try $0.wholeCertificate(of: key) })
        #expect(!key.isOwn && whole.packets.encoded.array == bob.packets.encoded.array)
    }

    @Test func aKeyThatAnotherBoundAsASubkeyIsNotItsAnswer() throws {
        let eve = try NewKey("Eve")
        let thief = try eve.certifier.adding(encryptionKey: bob.secrets[0].publicKey, expires: nil, to: eve.certificate)
        web.pages[Self.vks] = .keys(thief.packets)
        expectRefusal("not for") { try fetch(.fingerprint(bob.fingerprint)) }
        web.pages[Self.vks] = .keys(thief.packets + bob.packets)
        #expect(try fetch(.fingerprint(bob.fingerprint)) == [bob.fingerprint])
    }

    @Test func aKeyserverDoesNotChooseAmongConflictingKeys() throws {
        let both = try bob.packets + NewKey("<bob@example.org>").packets
        web.pages[Self.hkp] = .keys(both)
        expectRefusal("has 2 keys") { try fetch() }
        #expect(try home.folder.entries() == [])
        web.pages[Self.advanced] = .keys(both)
        #expect(try fetch().count == 2)
    }

    @Test func aFloodOfKeysIsRefused() throws {
        web.pages[Self.advanced] = .keys(try (0...100).flatMap { _ in try NewKey("<bob@example.org>").packets })
        expectRefusal("has 101 keys") { try fetch() }
    }

    @Test func aRevokedKeyBesideTheCurrentOneIsNoChange() throws {
        web.pages[Self.advanced] = .keys(bob.packets)
        try fetch()
        web.pages[Self.advanced] = .keys(try NewKey("<bob@example.org>").revoked().packets + bob.packets)
        #expect(try fetch() == [bob.fingerprint] && home.keyring.allKeys().count == 1)
    }

    @Test(arguments: [false, true])
    func aRevocationIsKeptWhileItsSuccessorWaits(isImported: Bool) throws {
        let newHolder = try NewKey("<bob@example.org>")
        try home.receive(bob.packets + (isImported ? newHolder.packets : []))
        web.pages[Self.advanced] = .keys(try bob.revoked().packets + newHolder.packets)
        expectRefusal("has changed") { try fetch() }
        #expect(try home.keyring.key("Bob").certificate.revocation != nil)
        try fetch(accepting: true)
        try fetch()
        #expect(try home.recipient(Self.address) == newHolder.fingerprint)
    }

    @Test func anAddressGoesToAKeyThatIsUsableOnceStored() throws {
        let other = try NewKey("<bob@example.org>")
        try home.receive(bob.revoked().packets + other.packets)
        web.pages[Self.advanced] = .keys(bob.packets + other.packets)
        try fetch(accepting: true)
        #expect(try home.recipient(Self.address) == other.fingerprint)
    }

    @Test func aLogsFirstUseChangesOnlyWithTheKeysThatAreTaken() throws {
        let (log, successor) = (try ServedLog(), try NewKey("<bob@example.org>"))
        try log.add(bob.packets)
        let sources = try log.sources(for: home.keyring)
        func fetch(accepting: Bool) throws {
            _ = try home.keyring.fetch(.address(Self.address), from: sources, acceptingChange: accepting) { _, _ in }
        }
        func firstUse() throws -> [Fingerprint]? { try home.keyring.read { try $0.rows(FirstUse.self).first?.keys } }
        try fetch(accepting: false)
        try log.add(bob.revoked().packets + successor.packets)
        expectRefusal("has changed") { try fetch(accepting: false) }
        #expect(try firstUse() == [bob.fingerprint] && home.keyring.key("Bob").certificate.revocation != nil)
        try fetch(accepting: true)
        #expect(try firstUse() == [bob.fingerprint, successor.fingerprint])
        #expect(try home.recipient(Self.address) == successor.fingerprint)
    }

    @Test func aRefreshAddsNoUserIDAndTakesARevocationThatHasNone() throws {
        try home.receive(bob.packets)
        #expect(try refresh().outcome == .unpublished)
        let wider = try bob.certifier.adding(UserID("<boss@example.org>"), to: bob.certificate.validated(at: .now))
        web.pages[Self.advanced] = .keys(wider.packets)
        #expect(try refresh().outcome == .unchanged)
        web.pages[Self.vks] = .keys(Array(try bob.revoked().packets.prefix(2)))
        let result = try refresh()
        #expect(result.outcome == .updated && result.key.certificate.revocation != nil)
    }

    @Test func aRefreshAsksEverySourceAndSaysThatOneFailed() throws {
        try home.receive(bob.packets)
        web.pages = [Self.advanced: .status(403)]
        #expect(try refresh().outcome == .failed)
        web.pages[Self.vks] = .keys(bob.packets)
        #expect(try refresh().outcome == .unchanged)
        web.pages = [Self.advanced: .failure(.untrusted("")), Self.vks: .keys(try bob.revoked().packets)]
        let result = try refresh()
        #expect(result.isIncomplete && result.outcome == .updated && result.key.certificate.revocation != nil)
        web.pages = [Self.advanced: .keys(bob.packets), Self.vks: .status(500)]
        #expect(try refresh().outcome == .failed)
    }
}
