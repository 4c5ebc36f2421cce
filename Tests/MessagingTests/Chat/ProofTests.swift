import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

@Suite struct ChatProofTests {
    let ann = NamedProver("Ann", expecting: "Bob")
    let bob = NamedProver("Bob", expecting: "Ann")

    /// Returns a chat in which each side has typed a line before the other came.
    private func scene(_ ann: NamedProver, _ bob: NamedProver) throws -> ChatScene {
        let scene = try ChatScene(provers: (ann, bob))
        try scene.world.say(["from Ann"], as: scene.ann)
        try scene.world.say(["from Bob"], as: scene.bob)
        return scene
    }

    private func hasSentOrLearntAnything(_ person: World<ChatEvent>.Person) -> Bool {
        person.events.contains {
            switch $0 {
            case .said, .heard, .met, .retentionChanged: true
            default: false
            }
        }
    }

    @Test(arguments: [0.015, 0.025, 0.035, 0.045, 0.055, 0.065, 1])
    func eachSideSignsOnceWheneverTheConnectionBreaks(after seconds: Double) throws {
        let scene = try scene(ann, bob)
        try scene.world.run(for: seconds)
        scene.world.disconnect(scene.bob)
        scene.world.connect(scene.bob)
        try scene.world.run(for: 200)
        #expect(scene.ann.heard == ["from Bob"] && scene.bob.heard == ["from Ann"] && !scene.ann.hasEnded)
        #expect(ann.signed.count == 1 && bob.signed.count == 1)
    }

    @Test func aStatementIsForOneRoleAndOneHandshake() throws {
        let invite = Invite(chatAt: "ws://relay.example", needsProof: true)
        for _ in 0..<2 {
            let world = World<ChatEvent>()
            for (role, prover) in [(Role.host, ann), (.guest, bob)] {
                _ = world.add(
                    try Chat(invite, as: role, name: .host, keep: nil, prover: prover, json: coder, at: world.now))
            }
            try world.run(for: 1)
        }
        #expect(Set(ann.signed + bob.signed).count == 4)
    }

    @Test func aFalseGuestGetsNoLineAndNoSignature() throws {
        let scene = try scene(ann, NamedProver("Eve", expecting: "Ann"))
        try scene.world.run(for: 1)
        #expect(scene.ann.error == .notProven && scene.bob.error == .proofRefused && ann.signed.isEmpty)
        #expect(!scene.world.people.contains(where: hasSentOrLearntAnything))
    }

    @Test func aHostWhoseProofIsRefusedSendsNoLine() throws {
        let scene = try scene(NamedProver("Eve", expecting: "Bob"), bob)
        try scene.world.run(for: 1)
        #expect(scene.ann.error == .proofRefused && scene.bob.error == .notProven)
        #expect(!scene.world.people.contains(where: hasSentOrLearntAnything))
    }

    @Test(arguments: [false, true])
    func aSideThatCannotSignEndsItForBoth(isHost: Bool) throws {
        let broken = NamedProver(nil, expecting: isHost ? "Bob" : "Ann")
        let scene = try isHost ? scene(broken, bob) : scene(ann, broken)
        try scene.world.run(for: 1)
        #expect(scene.world.people.allSatisfy { $0.error == .notProven && !hasSentOrLearntAnything($0) })
    }

    @Test func aGuestWhoStripsTheDemandFromTheInviteGetsNothing() throws {
        let world = World<ChatEvent>()
        let invite = Invite(chatAt: "ws://relay.example", needsProof: true)
        let fields = invite.secret.array + invite.relay.bytes
        let check = Array(try digest(for: "invite check", fields).prefix(4))
        let stripped = try Invite("cypher://chat/v1/" + Base64.urlSafe.encode(fields + check))
        let host = world.add(
            try Chat(invite, as: .host, name: .host, keep: nil, prover: ann, json: coder, at: world.now))
        let eve = world.add(try Chat(stripped, as: .guest, name: .guest, keep: nil, json: coder, at: world.now))
        for person in [host, eve] { try world.say(["line"], as: person) }
        try world.run(for: 1)
        #expect(host.error == .notProven && !world.people.contains(where: hasSentOrLearntAnything))
    }

    @Test func aGuestWhoNeverProvesIsNotWaitedFor() throws {
        let world = World<ChatEvent>()
        let invite = Invite(chatAt: "ws://relay.example", needsProof: true)
        let host = world.add(
            try Chat(invite, as: .host, name: .host, keep: nil, prover: ann, json: coder, at: world.now))
        try world.run(for: 1)
        var link = try ChatLink(invite, as: .guest)
        try link.greet(1, at: world.now)
        try host.endpoint.handle(.arrived(9), at: world.now)
        var seen = 0
        for _ in 0..<95 where !host.hasEnded {
            try link.seal(Block(0.bigEndianBytes(8)))
            for case .send(_, let bytes) in link.requests {
                try host.endpoint.handle(.frame(from: 9, bytes), at: world.now)
            }
            link.requests = []
            try world.run(for: 1)
            for frame in world.wire[seen...] { _ = try link.receive(frame.bytes, from: 1, json: coder, at: world.now) }
            seen = world.wire.count
        }
        #expect(host.safetyNumbers.count == 1 && host.error == .notProven)
    }
}
