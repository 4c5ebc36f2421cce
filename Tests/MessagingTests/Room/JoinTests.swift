import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

@Suite struct JoinTests {
    @Test func theHostDecidesAndNamesAreDistinct() throws {
        let scene = try RoomScene(approvesAll: false)
        let first = try scene.requestJoin("ann")
        try scene.world.run(for: 1)
        let second = try scene.requestJoin("Eve")
        try scene.world.run(for: 200)
        #expect(first.members.isEmpty && scene.host.waiting.map(\.name) == [name("ann-2"), name("Eve")])
        for (member, isApproved) in zip(scene.host.waiting, [true, false]) {
            try scene.host.decide(on: member.id, approving: isApproved, at: scene.world.now)
        }
        try scene.world.run(for: 2)
        #expect(first.members == ["Ann", "ann-2"] && second.error == .denied)
    }

    @Test(arguments: [(-62, false), (-58, true), (58, true), (62, false)])
    func aRequestHoldsForSixtySeconds(skew: Int, isAdmitted: Bool) throws {
        let scene = try RoomScene()
        let bob = try scene.requestJoin("Bob")
        bob.skew = skew
        try scene.world.run(for: 3)
        #expect(bob.members.isEmpty != isAdmitted && bob.error == (isAdmitted ? nil : .clocksDiffer))
    }

    @Test func withoutTheSecretNobodyIsEvenHeard() throws {
        let scene = try RoomScene()
        let eve = try scene.requestJoin("Eve", with: Invite(scene.host.invite.kind, relay: ""))
        try scene.world.run(for: 95)
        #expect(eve.error == .noAnswer && scene.world.wire.allSatisfy { $0.from != scene.ann.peer })
    }

    /// Another guest has the secret, so it can open the outer seal and put keys of its own inside.
    @Test(arguments: [JoinStep.request, .answer, .confirmation, .welcome])
    func swappedKeysAdmitNobody(step: JoinStep) throws {
        let scene = try RoomScene()
        scene.world.tamper = { delivery in
            let frame = try RoomFrame(delivery.bytes)
            guard frame.header.epoch == 0, frame.header.sequence == step.rawValue else { return [delivery] }
            let rest = try JoinStep.open(frame, scene.host.invite).content.remaining.dropFirst(32).array
            var swapped = delivery
            swapped.bytes = try step.frame(
                ExchangeKey().publicKey + rest, guest: frame.header.sender, scene.host.invite)
            return [swapped]
        }
        let bob = try scene.requestJoin("Bob")
        try scene.world.run(for: 120)
        #expect(bob.members.isEmpty && bob.error == .noAnswer && scene.ann.members == ["Ann"])
        if step != .welcome { #expect(scene.host.epoch == 0) }
    }

    @Test(arguments: 0..<4)
    func aLostStepIsRepeated(lost: Int) throws {
        let scene = try RoomScene()
        var count = 0
        scene.world.tamper = { frame in
            defer { count += 1 }
            return count == lost ? [] : [frame]
        }
        let bob = try scene.requestJoin("Bob")
        #expect(try scene.world.run(for: 7) { scene.host.members.count == 2 })
        try scene.world.say(["welcome"], as: scene.ann)
        #expect(try scene.world.run(for: 15) { bob.heard == ["Ann: welcome"] })
    }

    @Test(arguments: [0.0, 130])
    func aRecordedJoinCannotBePlayedAgain(after seconds: Double) throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        let recording = scene.world.wire.filter { $0.from == bob.peer }
        try bob.endpoint.leave(at: scene.world.now)
        try scene.world.run(for: 3 + seconds)
        let count = scene.ann.events.count
        for frame in recording { try scene.host.handle(.frame(from: 99, frame.bytes), at: scene.world.now) }
        try scene.world.run(for: 3)
        #expect(scene.ann.members == ["Ann"] && scene.ann.events.count == count)
    }

    @Test func whoWasKickedCannotComeBackUnasked() throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        try scene.host.kick(scene.host.members[1].id, at: scene.world.now)
        let again = try scene.requestJoin("Rob")
        try scene.world.run(for: 10)
        #expect(bob.error == .kicked && again.members.isEmpty && scene.host.waiting.count == 1)
    }

    @Test func aRoomAndItsCandidatesHaveLimits() throws {
        let scene = try RoomScene(approvesAll: false)
        let guests = try (0..<18).map { _ in try scene.requestJoin("guest") }
        try scene.world.run(for: 1)
        #expect(scene.host.waiting.count == 16)
        for member in scene.host.waiting { try scene.host.decide(on: member.id, approving: true, at: scene.world.now) }
        #expect(try scene.world.run { guests.count { $0.error == .roomFull } == 3 })
        #expect(guests.count { $0.members == scene.ann.members } == 15)
    }
}
