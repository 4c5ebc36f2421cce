import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

/// Ann hosts three guests. Each way to or from the relay takes half a second, on top of the time that its rate needs.
@Suite struct SlowCircuitTests {
    /// A file of this size fills its bucket.
    private static let size = 1 << 20

    private let scene: RoomScene
    private let people: [RoomScene.Person]

    init() throws {
        scene = try RoomScene()
        people = try [scene.ann] + ["Bob", "Cat", "Dan"].map(scene.admit)
        for person in people { (person.up.latency, person.down.latency) = (.milliseconds(500), .milliseconds(500)) }
    }

    private func slow(_ index: Int, to rate: Int) { (people[index].up.rate, people[index].down.rate) = (rate, rate) }

    private func send(from index: Int, size: Int = size) throws {
        try people[index].room?.send(
            SharedFile(name: "photo", contents: Block(Random.bytes(size))), at: scene.world.now)
    }

    /// Expects everyone to get that many files and to stay, and no line to carry over 1.3 times `size`.
    private func expectDelivery(
        of files: Int = 1, size: Int = size, within seconds: Int, on counted: ArraySlice<RoomScene.Person>? = nil
    ) throws {
        func hasAll(_ person: RoomScene.Person) -> Bool {
            person.events.count {
                switch $0 {
                case .file, .sent: true
                default: false
                }
            } == files
        }
        #expect(try scene.world.run(for: Double(seconds)) { people.allSatisfy(hasAll) })
        try scene.world.run(for: 15)
        #expect(people.allSatisfy { !$0.hasEnded && $0.members.count == scene.world.people.count })
        #expect((counted ?? people[...]).allSatisfy { max($0.up.carried, $0.down.carried) <= size * 13 / 10 })
    }

    @Test(arguments: [12_000, 40_000], [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)])
    func aFileCrossesEachLineOnce(rate: Int, who: (sends: Int, isSlow: Int)) throws {
        slow(who.isSlow, to: rate)
        try send(from: who.sends)
        try expectDelivery(within: 20 + 2 * Self.size / rate)
    }

    @Test(arguments: [(60_000, 64 << 10), (70_000, 256 << 10)])
    func aSmallFileIsPaddedOnce(size: Int, bucket: Int) throws {
        slow(1, to: 12_000)
        try send(from: 1, size: size)
        try expectDelivery(size: bucket, within: 60)
    }

    @Test(arguments: [0, 1], [false, true])
    func oneDirectionAloneMayBeSlow(index: Int, isUpward: Bool) throws {
        if isUpward { people[index].up.rate = 12_000 } else { people[index].down.rate = 12_000 }
        try send(from: 1)
        try expectDelivery(within: 180)
    }

    @Test func allMayBeSlowAndSendAtOnce() throws {
        for index in people.indices {
            slow(index, to: 12_000)
            try send(from: index, size: 256 << 10)
        }
        try expectDelivery(of: 4, within: 300)
    }

    @Test(arguments: [0, 1])
    func aCircuitMayChangeInTheMiddleOfAFile(index: Int) throws {
        slow(index, to: 12_000)
        try send(from: 0, size: 5 << 20)
        try scene.world.run(for: 30)
        scene.world.connect(people[index])
        try expectDelivery(size: 5 << 20, within: 700)
    }

    @Test func aSlowHostOfAFullRoomSendsWhatAllHaveMissedOnce() throws {
        let all = try people + (people.count..<Roster.limit).map { try scene.admit("Guest \($0)") }
        slow(0, to: 12_000)
        let before = scene.ann.up.carried
        try send(from: 0, size: Self.size)
        try scene.world.run(for: 30)
        scene.world.connect(scene.ann)
        try expectDelivery(within: 150, on: people.dropFirst())
        #expect(all.allSatisfy { !$0.hasEnded } && scene.ann.up.carried - before <= Self.size * 3 / 2)
    }

    @Test(arguments: [65.0, 85]) func aSlowGuestWhoWasAwayHasTimeToCatchUp(seconds: Double) throws {
        slow(1, to: 12_000)
        scene.world.disconnect(people[1])
        try send(from: 0, size: 5 << 20)
        try scene.world.run(for: seconds)
        scene.world.connect(people[1])
        // The others have gone on, so the host sends the guest's part a second time.
        try expectDelivery(size: 5 << 20, within: 700, on: people.dropFirst())
    }

    @Test func linesCountWithTheirPadding() throws {
        slow(1, to: 12_000)
        try scene.world.say(Array(repeating: String(repeating: "x", count: 9000), count: 16), as: people[1])
        #expect(try scene.world.run(for: 180) { people.last?.heard.count == 16 })
        try expectDelivery(of: 0, within: 0)
    }

    @Test func aReaderIsGivenUpWhenItStopsOrOnlyTrickles() {
        var outbox = Outbox()
        for _ in 0..<100 { outbox.appendBroadcast([1], at: .zero) }
        #expect(!outbox.hasTimedOut(at: .seconds(89)) && outbox.hasTimedOut(at: .seconds(90)))
        for second in [10, 20] { outbox.resume(at: .seconds(second)) }
        #expect(!outbox.hasTimedOut(at: .seconds(99)) && outbox.hasTimedOut(at: .seconds(100)))
        for step in 1...7 { outbox.acknowledge(before: UInt64(step), at: .seconds(80 * step)) }
        #expect(!outbox.hasTimedOut(at: .seconds(599)) && outbox.hasTimedOut(at: .seconds(600)))
    }
}
