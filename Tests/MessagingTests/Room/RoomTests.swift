import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

@Suite struct RoomTests {
    @Test func everyoneHearsTheSameOrderAcrossRekeys() throws {
        let scene = try RoomScene()
        let (bob, cat, dan) = (try scene.admit("Bob"), try scene.admit("Cat"), try scene.admit("Dan"))
        let epoch = scene.host.epoch
        try scene.world.say(lines("ann", 50), as: scene.ann)
        try scene.world.say(lines("bob", 50), as: bob)
        try scene.world.run(for: 5)
        #expect(cat.heard == dan.heard && cat.heard.count == 100)
        #expect(bob.heard(from: "Ann") == lines("ann", 50) && scene.ann.heard(from: "Bob") == lines("bob", 50))
        #expect(scene.host.epoch == epoch + 5 && cat.room?.epoch == epoch + 5)
    }

    @Test func keysChangeEachMinuteOnRequestAndWhenAnyoneComesOrGoes() throws {
        let scene = try RoomScene()
        let (bob, cat) = (try scene.admit("Bob"), try scene.admit("Cat"))
        #expect(scene.host.epoch == 2)
        try scene.world.run(for: 55)
        #expect(scene.host.epoch == 2)
        try scene.world.run(for: 130)
        #expect(scene.host.epoch == 5)
        try bob.room?.rekey(at: scene.world.now)
        try scene.world.run(for: 1)
        #expect(scene.host.epoch == 6)
        try cat.endpoint.leave(at: scene.world.now)
        try scene.world.run(for: 2)
        #expect(cat.hasEnded && cat.error == nil && bob.members == ["Ann", "Bob"] && bob.room?.epoch == 7)
    }

    @Test func theHostSetsWhenKeysChange() throws {
        let scene = try RoomScene(rekeying: RekeyThresholds(posts: 1, seconds: 200))
        let bob = try scene.admit("Bob")
        try scene.world.say(lines("bob", 100), as: bob)
        try scene.world.run(for: 190)
        #expect(scene.ann.heard(from: "Bob") == lines("bob", 100) && bob.room?.epoch == 101)
        try scene.world.run(for: 30)
        #expect(bob.room?.epoch == 102)
    }

    @Test func everyShortFrameLooksAlikeRekeysIncluded() throws {
        let scene = try RoomScene()
        let guests = try ["Bob", "Cat", "Dan", "Eve"].map(scene.admit)
        let start = scene.world.wire.count
        try scene.world.say(lines("private", 25), as: guests[0])
        try scene.world.run(for: 70)
        let frames = scene.world.wire[start...].map(\.bytes)
        #expect(Set(frames.map(\.count)).isSubset(of: Set(313...338)) && Set(frames.map(\.count)).count > 15)
        for secret in ["private".bytes, scene.host.invite.secret.array] {
            #expect(scene.world.wire.allSatisfy { $0.bytes.firstRange(of: secret) == nil })
        }
    }

    @Test func aFrameHasItsPublishedLayout() throws {
        let (key, sender) = (Random.secret(32), try MemberID(signingKey: []))
        let bytes = try RoomFrame(sealing: [7, 8], .init(epoch: 2, sequence: 3, sender: sender), key: key).encoded
        #expect(Array(bytes[..<29]) == hex("01 00000002 0000000000000003") + sender.bytes)
        let padded = try ChaCha20Poly1305(key: key)
            .open(bytes[41...], nonce: Array(bytes[29..<41]), associatedData: Array(bytes[..<29]))
        #expect(padded.starts(with: hex("00000002 0708")) && !padded.dropFirst(6).isAllZeros)
        for index in bytes.indices {
            #expect(throws: (any Error).self) { try RoomFrame(bytes.flipped(at: index)).open(with: key) }
        }
    }

    @Test func paddingHasSevenBuckets() {
        var previous = 0
        for bucket in [256, 1024, 8192, 65_536, 262_144, 1_048_576, 5_242_880] {
            let lengths = (0..<100).map { Padding.length(for: $0 % 2 == 0 ? previous + 1 : bucket) }
            #expect(lengths.allSatisfy((bucket...bucket + bucket / 10).contains) && Set(lengths).count > 10)
            previous = bucket
        }
    }

    @Test(arguments: [0, 1, 65_000, 300_000, 5 << 20])
    func aFileArrivesWhole(size: Int) throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        let contents = Block(Random.bytes(size))
        try bob.room?.send(SharedFile(name: "/home/bob/a plan.pdf", contents: contents), at: scene.world.now)
        try scene.world.say(["sent"], as: bob)
        #expect(try scene.world.run { !scene.ann.heard.isEmpty })
        let files = scene.ann.events.compactMap { if case .file(let file, name("Bob")) = $0 { file } else { nil } }
        #expect(files.map(\.name) == ["a plan.pdf"] && files.allSatisfy { $0.contents.constantTimeEquals(contents) })
    }

    @Test func aFileHasALimitAndAHarmlessName() throws {
        #expect(throws: MessagingError.fileTooLarge) {
            try SharedFile(name: "", contents: Block(Random.bytes(5 << 20 + 1)))
        }
        let names = ["../../.bashrc": "_bashrc", "..": "_.", "": "file", "-rf": "_rf", "a\u{1B}\n\u{202E}b": "a___b"]
        for (given, safe) in names { #expect(try SharedFile(name: given, contents: []).name == safe) }
    }

    @Test func aChangeOfCircuitLosesNothingAndTakesNoTimeout() throws {
        let scene = try RoomScene()
        let (bob, cat) = (try scene.admit("Bob"), try scene.admit("Cat"))
        try scene.world.say(lines("bob", 300), as: bob)
        for person in [scene.ann, bob, cat, scene.ann] {
            try scene.world.run(for: 0.55)
            scene.world.connect(person)
        }
        #expect(try scene.world.run(for: 8) { cat.heard.count >= 300 })
        #expect(cat.heard(from: "Bob") == lines("bob", 300))
    }

    @Test func aMemberLostMidRekeyHoldsNobodyUpAndCatchesUp() throws {
        let scene = try RoomScene()
        let (bob, cat) = (try scene.admit("Bob"), try scene.admit("Cat"))
        try scene.host.rekey(at: scene.world.now)
        #expect(try scene.world.run { bob.room?.epoch == 3 })
        scene.world.disconnect(bob)
        try scene.world.say(lines("cat", 100), as: cat)
        try scene.world.say(["from away"], as: bob)
        #expect(try scene.world.run(for: 5) { scene.ann.heard.count == 100 })
        try scene.world.run(for: 70)
        scene.world.connect(bob)
        try scene.world.run(for: 5)
        #expect(bob.heard(from: "Cat") == lines("cat", 100) && cat.heard == ["Bob: from away"])
    }

    @Test func aMemberWhoStaysAwayIsDroppedAndBoundsWhatIsKept() throws {
        let scene = try RoomScene()
        let (bob, cat) = (try scene.admit("Bob"), try scene.admit("Cat"))
        scene.world.disconnect(bob)
        try scene.world.say(Array(repeating: String(repeating: "x", count: lineLimit), count: 80), as: scene.ann)
        try scene.world.run(for: 85)
        #expect((50..<70).contains(cat.heard.count) && cat.members.count == 3)
        try scene.world.run(for: 15)
        #expect(cat.heard.count == 80 && cat.members == ["Ann", "Cat"] && bob.error == .contactLost)
    }

    @Test func theRoomOutlastsARestartOfTheRelay() throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        for person in scene.world.people {
            try scene.world.say(lines("line", 30), as: person)
        }
        try scene.world.run(for: 0.2)
        scene.world.people.forEach(scene.world.disconnect)
        for person in [bob, scene.ann] {
            try scene.world.run(for: 20)
            scene.world.connect(person)
        }
        try scene.world.run(for: 4)
        #expect(bob.heard(from: "Ann") == lines("line", 30) && scene.ann.heard(from: "Bob") == lines("line", 30))
    }

    @Test func nothingIsSaidToAnEmptyRoom() throws {
        let scene = try RoomScene(approvesAll: false)
        let bob = try scene.requestJoin("Bob")
        try scene.world.run(for: 1)
        #expect(throws: MessagingError.emptyRoom) { try scene.world.say(["too early"], as: scene.ann) }
        try scene.host.decide(on: scene.host.waiting[0].id, approving: true, at: scene.world.now)
        try scene.world.say(lines("ann", 70), as: scene.ann)
        scene.host.leave(at: scene.world.now)
        try scene.world.say(["hello"], as: bob)
        #expect(try scene.world.run(for: 8) { scene.ann.hasEnded && bob.hasEnded })
        #expect(bob.heard(from: "Ann") == lines("ann", 70) && scene.ann.heard == ["Bob: hello"])
        #expect(scene.ann.error == nil && bob.error == nil)
    }

    @Test func whatWasMeantForTheLastGuestIsNotForTheNext() throws {
        let scene = try RoomScene()
        _ = try scene.admit("Bob")
        try scene.world.say(["heard"], as: scene.ann)
        try scene.world.run(for: 1)
        try scene.world.say(["for Bob"], as: scene.ann)
        try scene.host.kick(scene.host.members[1].id, at: scene.world.now)
        let cat = try scene.requestJoin("Cat")
        try scene.world.run(for: 1)
        try scene.host.decide(on: scene.host.waiting[0].id, approving: true, at: scene.world.now)
        try scene.world.say(["for Cat"], as: scene.ann)
        try scene.world.run(for: 2)
        #expect(cat.heard == ["Ann: for Cat"] && !scene.host.isDelivered)
    }

    @Test func aRoomThatClosesTellsItsCandidates() throws {
        let scene = try RoomScene(approvesAll: false)
        let bob = try scene.requestJoin("Bob")
        try scene.world.run(for: 1)
        scene.host.leave(at: scene.world.now)
        try scene.world.run(for: 2)
        #expect(scene.ann.hasEnded && scene.ann.error == nil && bob.error == .denied)
    }

    @Test func noLineIsTakenAfterTheEnd() throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        scene.host.leave(at: scene.world.now)
        #expect(try scene.world.run { bob.hasEnded })
        for person in [scene.ann, bob] {
            #expect(throws: MessagingError.tooLate) { try scene.world.say(["late"], as: person) }
        }
    }

    @Test(arguments: [false, true])
    func theHostWaitsOnlyForAGuestWhoMissedSomething(missedSomething: Bool) throws {
        let scene = try RoomScene()
        scene.world.disconnect(try scene.admit("Bob"))
        try scene.world.run(for: 20)
        if missedSomething { try scene.world.say(["unheard"], as: scene.ann) }
        scene.host.leave(at: scene.world.now)
        #expect(try scene.world.run(for: 2) { scene.ann.hasEnded } != missedSomething)
        #expect(try scene.world.run(for: 90) { scene.ann.hasEnded })
        #expect(scene.ann.error == (missedSomething ? .undelivered : nil))
    }

    @Test func aGuestDoesNotWaitLongToSayGoodbyeToNobody() throws {
        let scene = try RoomScene()
        let bob = try scene.admit("Bob")
        scene.world.disconnect(scene.ann)
        try bob.endpoint.leave(at: scene.world.now)
        #expect(try scene.world.run(for: 11) { bob.hasEnded } && bob.error == nil)
    }

    @Test(arguments: 1...12 as ClosedRange<UInt64>)
    func linesSurviveAnyMixOfFaults(seed: UInt64) throws {
        let scene = try RoomScene(seed: seed)
        var random = SeededRandom(seed: seed)
        let people = try [scene.ann] + ["Bob", "Cat"].map(scene.admit)
        scene.world.tamper = { frame in
            guard random.number(in: 0...9) == 0 else { return [frame] }
            return Fault.allCases[random.number(in: 0...5)].applied(to: frame, detail: random.number(in: 0...9999))
        }
        for round in 0..<8 {
            for person in people { try scene.world.say(lines("round \(round)", 4), as: person) }
            let person = people[random.number(in: 0...2)]
            if random.number(in: 0...1) == 0 { scene.world.disconnect(person) }
            try scene.world.run(for: Double(random.number(in: 0...5000)) / 1000)
            scene.world.connect(person)
        }
        scene.world.tamper = { [$0] }
        let all = (0..<8).flatMap { lines("round \($0)", 4) }
        try scene.world.run { people.allSatisfy { $0.heard.count >= 2 * all.count } }
        for (person, own) in zip(people, ["Ann", "Bob", "Cat"]) {
            for who in ["Ann", "Bob", "Cat"] { #expect(person.heard(from: who) == (who == own ? [] : all)) }
        }
    }
}
