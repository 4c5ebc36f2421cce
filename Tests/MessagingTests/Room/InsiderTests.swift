import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

/// A guest that is let in by the rules, keeps all that it learns, and then does as the test says.
private final class Insider {
    let signer: Signer
    let epoch: Epoch
    let welcome: Welcome
    let audience: Audience
    let pairwise: SecretBytes
    var keys: GuestKeys
    private let scene: RoomScene
    private var seen: Int

    init(_ scene: RoomScene, as known: Signer? = nil) throws {
        self.scene = scene
        signer = try known ?? Signer(name("Mal"))
        var joinClient = try JoinClient(signer.member, scene.host.invite)
        var progress: JoinClient.Progress?
        seen = 0
        for _ in 0..<2 {
            seen = scene.world.wire.count
            try scene.host.handle(.frame(from: 99, joinClient.frame(at: scene.world.now)), at: scene.world.now)
            try scene.world.run(for: 1)
            for frame in scene.world.wire[seen...] {
                progress = (try? joinClient.receive(RoomFrame(frame.bytes))) ?? progress
            }
        }
        guard case .welcome(let welcome, let session, let exchangeKey) = progress else { throw MessagingError.noAnswer }
        self.welcome = welcome
        audience = try Audience(welcome.members, channel: scene.host.invite.channel())
        (epoch, pairwise) = try welcome.key.unwrap(epoch: welcome.epoch, with: exchangeKey, link: session)
        keys = try GuestKeys(welcome, session: session, exchangeKey: exchangeKey, as: signer.member.id)
    }

    func post(_ content: Post.Content, number: UInt64) throws -> Block {
        try Post(content, number: number, for: audience, by: signer).signed
    }

    func send(_ frame: [UInt8], to person: RoomScene.Person) throws {
        try person.endpoint.handle(.frame(from: 99, frame), at: scene.world.now)
    }

    /// Every frame that the relay has ever carried and that opens under this epoch's master key, as any sender's.
    func readableLines() throws -> [String] {
        try scene.world.wire.compactMap { item in
            let frame = try RoomFrame(item.bytes)
            let plain = try [0, welcome.position].compactMap { start -> Block? in
                var window = ReplayWindow(try epoch.chain(ofHost: frame.header.sender, from: start), width: 64)
                return try? window.take(frame.header.sequence, frame.open)
            }
            // Bytes are compared, since the random bytes after a word can decode as an accent on its last letter.
            return plain.first.flatMap { text in ["before", "during", "after"].first { text.array.contains($0.bytes) } }
        }
    }

    /// Follows the host's stream as an honest guest would, past whatever tells it to stop.
    func follow() throws -> [Entry] {
        var entries: [Entry] = []
        for item in scene.world.wire[seen...] {
            try? keys.receive(RoomFrame(item.bytes))
            while let entry = try? keys.pop() { entries.append(entry) }
        }
        seen = scene.world.wire.count
        return entries
    }
}

@Suite struct InsiderTests {
    let scene: RoomScene
    let bob: RoomScene.Person

    init() throws {
        scene = try RoomScene()
        bob = try scene.admit("Bob")
    }

    private func say(_ line: String) throws {
        try scene.world.say([line], as: bob)
        try scene.world.run(for: 1)
    }

    @Test(arguments: [Departure.kicked, .goodbye, .lost])
    func aMemberReadsNothingFromBeforeOrAfter(departure: Departure) throws {
        try say("before")
        let mal = try Insider(scene)
        try say("during")
        switch departure {
        case .kicked: try scene.host.kick(mal.signer.member.id, at: scene.world.now)
        case .goodbye:
            try mal.send(mal.keys.seal(post: mal.post(.goodbye, number: 0)), to: scene.ann)
        case .lost: try scene.world.run(for: 95)
        }
        // Bob has not heard of a kick yet, and still uses the epoch that Mal knows.
        try say("after")
        #expect(scene.ann.heard(from: "Bob") == ["before", "during", "after"] && bob.members == ["Ann", "Bob"])
        #expect(try Set(mal.readableLines()) == ["during"])
        #expect(try mal.follow().allSatisfy { !$0.encoded.array.contains("after".bytes) })
        #expect(mal.keys.epoch < scene.host.epoch)
    }

    @Test func aGuestCannotSpeakForTheHostOrUseUpItsNumbers() throws {
        let mal = try Insider(scene)
        var chain = try mal.epoch.chain(ofHost: scene.host.ownID, from: mal.welcome.position)
        for _ in 0..<40 {
            let header = RoomFrame.Header(epoch: mal.epoch.number, sequence: chain.position, sender: scene.host.ownID)
            let signed = try mal.signer.sign(Entry.closed.encoded, for: "entry", header.encoded)
            try mal.send(RoomFrame(sealing: signed, header, key: chain.next()).encoded, to: bob)
        }
        try scene.world.say(["still open"], as: scene.ann)
        try scene.world.run(for: 1)
        #expect(bob.heard == ["Ann: still open"] && !bob.hasEnded)
    }

    @Test func aGuestCannotSpeakForAnother() throws {
        let mal = try Insider(scene)
        let id = scene.host.members[1].id
        let forged = try mal.signer.sign(
            Block(id.bytes + 0.bigEndianBytes(8) + mal.audience.bytes + [1] + "forged".bytes), for: "addressed post")
        try mal.send(mal.keys.seal(post: forged), to: scene.ann)
        try mal.send(mal.keys.seal(post: mal.post(.line([65]), number: 0)), to: scene.ann)
        try say("real")
        #expect(scene.ann.heard == ["Mal: A", "Bob: real"] && bob.heard == ["Mal: A"])
    }

    @Test func aKeyThatHasLeftIsNotLetInAgain() throws {
        let mal = try Insider(scene)
        try scene.world.run(for: 250)
        #expect(throws: MessagingError.noAnswer) { try Insider(scene, as: mal.signer) }
        _ = try Insider(scene)
        #expect(bob.members == ["Ann", "Bob", "Mal"] && !bob.hasEnded)
    }

    @Test(arguments: [false, true])
    func aGuestWhoseAudienceGoesBackOrIsFalseIsRemoved(isFalse: Bool) throws {
        let mal = try Insider(scene)
        let cat = try scene.admit("Cat")
        _ = try mal.follow()
        let present = try Audience(scene.host.members, channel: scene.host.invite.channel())
        let wrong = isFalse ? try Audience(scene.host.members, channel: []) : mal.audience
        for (number, audience) in zip(0..., [present, wrong]) {
            let post = try Post(.line([65]), number: UInt64(number), for: audience, by: mal.signer)
            try mal.send(mal.keys.seal(post: post.signed), to: scene.ann)
        }
        try say("real")
        #expect(cat.heard == ["Mal: A", "Bob: real"] && cat.members == ["Ann", "Bob", "Cat"])
    }

    @Test func aGuestWhoseAudienceIsOlderThanItselfIsRemoved() throws {
        let early = try Audience(scene.host.members, channel: scene.host.invite.channel())
        let cat = try scene.admit("Cat")
        let mal = try Insider(scene)
        let post = try Post(.line([65]), number: 0, for: early, by: mal.signer)
        try mal.send(mal.keys.seal(post: post.signed), to: scene.ann)
        try say("real")
        #expect(cat.heard == ["Bob: real"] && cat.members == ["Ann", "Bob", "Cat"])
    }

    @Test func sendersShareNoKeys() throws {
        let mal = try Insider(scene)
        let chains = try scene.host.members.flatMap {
            try [mal.epoch.chain(ofHost: $0.id, from: 0), mal.epoch.chain(ofGuest: $0.id, pairwise: mal.pairwise)]
        }
        let keys = try chains.map { chain in
            var chain = chain
            return try chain.next().array
        }
        #expect(Set(keys).count == 6)
    }

    @Test func aKeyOfSmallOrderSpoilsNoRekey() throws {
        let mal = try Insider(scene)
        var chain = try mal.epoch.chain(ofGuest: mal.signer.member.id, pairwise: mal.pairwise)
        let message = GuestMessage(next: 0, exchangeKey: [UInt8](repeating: 0, count: 32), post: [])
        let header = RoomFrame.Header(epoch: mal.epoch.number, sequence: 0, sender: mal.signer.member.id)
        try mal.send(RoomFrame(sealing: message.encoded, header, key: chain.next()).encoded, to: scene.ann)
        try scene.host.rekey(at: scene.world.now)
        try scene.world.run(for: 1)
        #expect(bob.room?.epoch == mal.epoch.number + 1)
    }

    @Test func eachRekeyThatIsConfirmedGoesToANewKey() throws {
        let mal = try Insider(scene)
        var keys: [[UInt8]] = []
        for _ in 0..<3 {
            try mal.send(mal.keys.seal(), to: scene.ann)
            try scene.host.rekey(at: scene.world.now)
            try scene.world.run(for: 1)
            for case .key(let key, mal.signer.member.id, _) in try mal.follow() {
                keys += [key.hostKey, key.memberKey]
            }
        }
        #expect(Set(keys + [mal.welcome.key.memberKey]).count == 7 && mal.keys.epoch == scene.host.epoch)
    }

    @Test func aGuestThatAcknowledgesButNeverChangesItsKeyIsDropped() throws {
        let mal = try Insider(scene)
        var chain = try mal.epoch.chain(ofGuest: mal.signer.member.id, pairwise: mal.pairwise)
        var next = mal.welcome.position
        for _ in 0..<17 {
            next += UInt64(try mal.follow().count)
            let header = RoomFrame.Header(
                epoch: mal.epoch.number, sequence: chain.position, sender: mal.signer.member.id)
            let message = GuestMessage(next: next, exchangeKey: mal.welcome.key.memberKey, post: [])
            try mal.send(RoomFrame(sealing: message.encoded, header, key: chain.next()).encoded, to: scene.ann)
            try scene.world.run(for: 10)
        }
        #expect(bob.members == ["Ann", "Bob"])
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>)
    func noSignedNonsenseHarmsTheRoom(seed: UInt64) throws {
        let mal = try Insider(scene)
        var random = SeededRandom(seed: seed)
        var number: UInt64 = 0
        for _ in 0..<60 {
            let sizes = [0, 1, 300, 65_000, 1 << 22, 1 << 31].map { $0.bigEndianBytes(4) }
            let fields = sizes[random.number(in: 0...5)] + sizes[random.number(in: 0...5)] + [1] + random.bytes(1)
            let content = [UInt8(random.number(in: 0...4))] + fields.prefix(random.number(in: 0...20))
            let post = try mal.signer.sign(
                Block(mal.signer.member.id.bytes + number.bigEndianBytes(8) + mal.audience.bytes + content),
                for: "addressed post")
            if (try? Post.Content(Block(content))) != nil { number += 1 }
            try mal.send(mal.keys.seal(post: post), to: scene.ann)
            try scene.world.run(for: 0.1)
            _ = try mal.follow()
        }
        try scene.world.say(["still open"], as: scene.ann)
        try scene.world.run(for: 2)
        #expect(bob.heard.last == "Ann: still open" && number > 10)
    }
}
