import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

/// What a guest checks of the posts that a host passes on. Cat is the reader.
@Suite struct RosterTests {
    let (ann, bob, cat): (Signer, Signer, Signer)
    let invite = Invite(.room(hostKey: [], isHighSecurity: false, version: .addressed), relay: "")
    let unaddressed = Invite(.room(hostKey: [], isHighSecurity: false, version: .unaddressed), relay: "")

    init() throws { (ann, bob, cat) = (try Signer(name("Ann")), try Signer(name("Bob")), try Signer(name("Cat"))) }

    private func roster(of reader: Signer, _ members: [Signer], in other: Invite? = nil) throws -> Roster {
        var roster = try Roster(of: reader.member.id, other ?? invite)
        for signer in members { try roster.add(signer.member) }
        return roster
    }

    /// Returns a line that Bob signs while he sees these members.
    private func line(_ number: UInt64, among members: [Signer], in other: Invite? = nil) throws -> Block {
        let audience = try roster(of: bob, members, in: other).audience
        return try Post(.line([65]), number: number, for: audience, by: bob).signed
    }

    private func shows(_ signed: Block, _ roster: inout Roster) throws -> Bool {
        if case .heard = try roster.read(Post(signed, byOneOf: roster.members, in: roster.version)) {
            true
        } else {
            false
        }
    }

    @Test(arguments: [false, true])
    func aHostCannotChangeRepeatOrLeaveOutAPost(isUnaddressed: Bool) throws {
        let room = isUnaddressed ? unaddressed : invite
        var roster = try roster(of: cat, [ann, bob, cat], in: room)
        let posts = try (5...7).map { try line($0, among: [ann, bob, cat], in: room) }
        for index in posts[0].indices {
            #expect(throws: FrameError.forged) { try shows(Block(posts[0].array.flipped(at: index)), &roster) }
        }
        #expect(try shows(posts[0], &roster))
        for post in [posts[0], posts[2]] { #expect(throws: FrameError.replayed) { try shows(post, &roster) } }
        #expect(try shows(posts[1], &roster))
        #expect(throws: FrameError.malformed) { try roster.add(Signer(name("BOB")).member) }
        roster.remove(bob.member.id)
        #expect(throws: FrameError.malformed) { try roster.add(bob.member) }
    }

    @Test func aNewcomerIsShownNoOldPostWhateverTheHostAnnounces() throws {
        let dan = try Signer(name("Dan"))
        let old = try [line(0, among: [ann, bob]), line(1, among: [ann, bob, dan])]
        for welcome in [[ann, bob, cat], [ann, bob, dan, cat]] {
            var roster = try roster(of: cat, welcome)
            for post in old { #expect(try !shows(post, &roster)) }
            #expect(try shows(line(2, among: welcome), &roster))
            #expect(throws: FrameError.replayed) { try shows(old[0], &roster) }
        }
    }

    @Test func aMemberWhoCameLaterStartsAtZeroAndKnowsTheReader() throws {
        let all = [ann, cat, bob]
        var roster = try roster(of: cat, all)
        for post in try [line(1, among: all), line(0, among: [ann, bob])] {
            #expect(throws: FrameError.replayed) { try shows(post, &roster) }
        }
        #expect(try shows(line(0, among: all), &roster))
    }

    @Test func postsThatArePassedOverAreCountedToo() throws {
        let all = [ann, bob, cat]
        var roster = try roster(of: cat, all)
        #expect(try !shows(line(4, among: [ann, bob]), &roster))
        for post in try [line(7, among: all), line(6, among: [ann, bob]), line(4, among: [ann, bob])] {
            #expect(throws: FrameError.replayed) { try shows(post, &roster) }
        }
        #expect(try shows(line(5, among: all), &roster))
    }

    @Test func anAuthorTakesNoPostBackWhoseForerunnerIsMissing() throws {
        var roster = try roster(of: bob, [ann, bob])
        #expect(throws: FrameError.replayed) { try shows(line(1, among: [ann, bob]), &roster) }
    }

    /// A guest signs all pieces at once, and the host each in its turn.
    @Test(arguments: [false, true])
    func theRestOfAFileGetsOneNote(knowsReader: Bool) throws {
        var reader = try roster(of: cat, [ann, bob, cat])
        let audience = try knowsReader ? reader.audience : roster(of: bob, [ann, bob]).audience
        let events = try (3...4).map { try reader.read(Post(.piece([0]), number: $0, for: audience, by: bob)) }
        #expect(events.map { if case .withheld(name("Bob"))? = $0 { true } else { false } } == [true, false])
    }

    @Test func aPostCannotBeHiddenByTellingItsAuthorOfOtherMembers() throws {
        var roster = try roster(of: cat, [ann, bob, cat])
        #expect(try shows(line(0, among: [ann, bob, cat]), &roster))
        let hidden = try line(1, among: [ann, bob, cat, Signer(name("Dan"))])
        #expect(throws: FrameError.replayed) { try shows(hidden, &roster) }
    }

    @Test func aPostStaysInItsRoomAndItsVersion() throws {
        let all = [ann, bob, cat]
        var (here, old) = (try roster(of: cat, all), try roster(of: cat, all, in: unaddressed))
        #expect(try !shows(line(0, among: all, in: Invite(invite.kind, relay: "")), &here))
        #expect(throws: FrameError.forged) { try shows(line(0, among: all, in: unaddressed), &here) }
        #expect(throws: FrameError.forged) { try shows(line(0, among: all), &old) }
    }

    @Test func aLineThatWasHeldUpGainsNoAudience() throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        scene.world.disconnect(bob)
        try scene.world.say(["before", "Cat came"], as: bob)
        let cat = try scene.admit("Cat")
        scene.world.connect(bob)
        try scene.world.run(for: 3)
        try scene.world.say(["after"], as: bob)
        try scene.world.run(for: 2)
        #expect(scene.ann.heard(from: "Bob") == ["before", "Cat came", "after"] && cat.heard == ["Bob: after"])
        #expect(cat.events.count { if case .withheld(name("Bob")) = $0 { true } else { false } } == 1)
    }
}
