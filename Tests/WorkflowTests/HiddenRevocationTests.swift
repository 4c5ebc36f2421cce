import Platform
import Primitives
import TestSupport
import Testing

@testable import Discovery
@testable import Keyring
@testable import OpenPGP

/// Revocations beside input that could hide them.
@Suite struct HiddenRevocationTests {
    private var random = SeededRandom(seed: 1)
    private let (ann, bob): (History, History)
    private let home: Fixture

    init() throws {
        (ann, bob) = try (History(&random), History(&random, address: "bob@example.org"))
        home = try Fixture()
    }

    private func subkeyRevocation(by maker: SecretKey) throws -> Packet {
        try ann.statement(.subkeyRevocation, ann.subkeys[0], day: 1, [], by: maker).signature.packet
    }

    private func isRevoked(_ certificate: Certificate?) -> Bool {
        certificate?.revocations.keys.map(\.self) == [ann.signers[0].publicKey.fingerprint]
    }

    @Test(arguments: [false, true]) func forgeriesNeitherHideNorUndoOne(isDesignated: Bool) throws {
        let revocation = try subkeyRevocation(by: isDesignated ? ann.revoker : ann.primary)
        let body = revocation.body.array
        let forgeries = (0..<2500).map { Packet(.signature, body.dropLast(9) + $0.bigEndianBytes(8) + [0]) }
        let stream = try ann.revokerPackets() + forgeries + [revocation] + ann.packets
        #expect(isRevoked(try KeyFile(stream).certificate(ann.fingerprint)))
        for input in try [forgeries, [revocation], ann.packets, ann.revokerPackets(), forgeries] {
            _ = try? home.receive(input)
        }
        #expect(isRevoked(try home.certificate(ann.fingerprint)))
    }

    @Test func oneInACopyThatIsRefusedCounts() throws {
        let unsupported = Packet(.publicKey, [4, 0, 0, 0, 0, 30, 1, 2, 3])
        let revocation = try subkeyRevocation(by: ann.primary)
        for copy in [
            ann.packets + [revocation, Packet(PacketType(39), [1])], [unsupported, revocation],
            [Packet(.publicKey, [9]), revocation],
        ] {
            #expect(isRevoked(try KeyFile(ann.packets + copy).certificate(ann.fingerprint)))
            let home = try Fixture()
            try home.receive(ann.packets)
            try home.receive(copy)
            #expect(isRevoked(try home.certificate(ann.fingerprint)))
        }
    }

    @Test func aUserIDsCountsAfterTheUserIDOfAnotherKey() throws {
        let revocation = try ann.statement(.certificationRevocation, .userID(ann.userIDs[1]), day: 1, []).signature
            .packet
        try home.receive(ann.packets)
        try home.receive(ann.revokerPackets() + [revocation])
        #expect(
            try ann.userIDs.map(home.certificate(ann.fingerprint).validated(at: .now).binds) == [true, false, true])
    }

    @Test func aRevokersKeyThatCameOnlyWithTheAnswerIsKept() throws {
        try home.receive(ann.packets)
        let sources = try keyserver(serving: ann.packets + [subkeyRevocation(by: ann.revoker)] + ann.revokerPackets())
        #expect(try home.keyring.refresh(home.keyring.key("Annie"), from: sources).outcome == .updated)
        #expect(isRevoked(try home.restored().certificate(ann.fingerprint)))
    }

    @Test(arguments: [false, true]) func theLogTakesOneThatFollowsAnotherKey(isDesignated: Bool) throws {
        let log = try ServedLog()
        try log.add(ann.packets)
        let additions = try log.add(bob.packets + [subkeyRevocation(by: isDesignated ? ann.revoker : ann.primary)])
        #expect(additions.entries.map(\.key) == [bob.fingerprint, ann.fingerprint])
        try home.receive(ann.packets + ann.revokerPackets())
        _ = try home.keyring.refresh(home.keyring.key("Annie"), from: log.sources(for: home.keyring))
        #expect(isRevoked(try home.certificate(ann.fingerprint)))
    }

    private func keyserver(serving packets: [Packet]) throws -> [any KeySource] {
        let web = Pages()
        web.pages = ["/pks/lookup": .keys(packets)]
        return try home.keyring.sources(.keyserver, keyserver: KeyserverURL("hkps://keys.example.org"), http: web)
    }

    private func fetch(_ target: LookupTarget, serving packets: [Packet]) throws {
        _ = try home.keyring.fetch(target, from: keyserver(serving: packets), acceptingChange: false) {
            _, _ in
        }
    }

    @Test(arguments: [false, true]) func forgeriesHideNoneInAFirstFetch(isRevokerKnown: Bool) throws {
        let revocation = try subkeyRevocation(by: ann.revoker)
        let forgeries = (0..<100).map {
            Packet(.signature, revocation.body.array.dropLast(9) + $0.bigEndianBytes(8) + [0])
        }
        if isRevokerKnown { try home.receive(ann.revokerPackets()) }
        try fetch(.address("ann@example.org"), serving: ann.packets + forgeries + [revocation])
        if !isRevokerKnown { try home.receive(ann.revokerPackets()) }
        #expect(isRevoked(try home.certificate(ann.fingerprint)))
    }

    @Test func aRevokerCountsWhoIsNamedOnAUserIDThatAFetchLeavesOut() throws {
        let named = Subpacket(
            .revocationKey, [0x80, bob.revoker.publicKey.algorithm.id] + bob.revoker.publicKey.fingerprint.bytes)
        let naming = try ann.statement(.positiveCertification, .userID(ann.userIDs[1]), day: 1, [named])
        try home.receive(bob.revokerPackets())
        try fetch(
            .address("ann@example.org"),
            serving: ann.packets(of: ann.statements + [naming]) + [subkeyRevocation(by: bob.revoker)])
        #expect(try home.certificate(ann.fingerprint).userIDs == [ann.userIDs[0]])
        #expect(isRevoked(try home.certificate(ann.fingerprint)))
        #expect(isRevoked(try home.restored().certificate(ann.fingerprint)))
    }

    @Test func thatOfAUserIDWhichAFetchLeavesOutIsKept() throws {
        let revocation = try ann.statement(.certificationRevocation, .userID(ann.userIDs[1]), day: 1, [])
        try fetch(.address("ann@example.org"), serving: ann.packets(of: ann.statements + [revocation]))
        try home.receive(ann.packets)
        #expect(
            try ann.userIDs.map(home.certificate(ann.fingerprint).validated(at: .now).binds) == [true, false, true])
    }

    @Test func fewRevocationsThatNameNoMakerAreKept() throws {
        let unnamed = (0..<100).map {
            Packet(.signature, [4, 0x20, 22, 10, 0, 6, 5, 2, 1, 0, 0, $0, 0, 0, 0, 0, 0, 1, 1, 0, 1, 1])
        }
        try home.receive(ann.packets + unnamed)
        #expect(try home.keyring.read { try $0.revocations(by: nil).count } == Signature.mostUnnamedRevocations)
    }

    @Test func aServerCannotFillTheStoreWithForgeries() throws {
        let body = try subkeyRevocation(by: ann.revoker).body.array
        let forgeries = (0..<1000).map { Packet(.signature, body.dropLast(9) + $0.bigEndianBytes(8) + [0]) }
        for _ in 0..<2 { try fetch(.fingerprint(ann.fingerprint), serving: ann.packets + forgeries) }
        #expect(try home.keyring.read { try $0.revocations(by: ann.revoker.publicKey.fingerprint.keyID).count } == 256)
    }

    @Test func theLogTakesOneBesideACopyThatLacksItsRevoker() throws {
        let log = try ServedLog()
        try log.add(ann.packets)
        let copy = ann.packets(of: Array(ann.statements.dropFirst()))
        let additions = try log.add(copy + ann.revokerPackets() + [subkeyRevocation(by: ann.revoker)])
        #expect(additions.entries.compactMap(\.index).count == 1)
        try home.receive(ann.packets + ann.revokerPackets())
        _ = try home.keyring.refresh(home.keyring.key("Annie"), from: log.sources(for: home.keyring))
        #expect(isRevoked(try home.certificate(ann.fingerprint)))
    }
}
