import Messaging
import Primitives
import Simulation
import TestSupport
import Testing

@Suite struct ChatTests {
    @Test func linesTypedEarlyArriveAndBothEndWell() throws {
        let scene = try ChatScene()
        try scene.world.say(lines("ann", 200) + [""], as: scene.ann)
        try scene.world.say(lines("bob", 3), as: scene.bob)
        scene.chats.bob.leave(at: scene.world.now)
        #expect(try scene.world.run(for: 5) { scene.ann.hasEnded && scene.bob.hasEnded })
        #expect(scene.bob.heard == lines("ann", 200) + [""] && scene.ann.heard == lines("bob", 3))
        #expect(scene.ann.error == nil && scene.bob.error == nil)
    }

    @Test func theSafetyNumberIsSharedLongAndNewForEachChat() throws {
        let scenes = try [ChatScene(), ChatScene()]
        for scene in scenes {
            try scene.world.run(for: 1)
            #expect(scene.ann.safetyNumbers == scene.bob.safetyNumbers)
            #expect(scene.ann.safetyNumbers.map { $0.count(where: \.isNumber) } == [60])
        }
        #expect(scenes[0].ann.safetyNumbers != scenes[1].ann.safetyNumbers)
    }

    @Test func eachConnectionHasNewKeysAndLosesNothing() throws {
        let scene = try ChatScene()
        try scene.world.say(lines("ann", 500), as: scene.ann)
        for (round, person) in [scene.bob, scene.ann, scene.bob].enumerated() {
            #expect(try scene.world.run { scene.bob.heard.count > 100 * (round + 1) })
            scene.world.disconnect(person)
            try scene.world.run(for: 20)
            scene.world.connect(person)
        }
        try scene.world.run(for: 5)
        #expect(scene.bob.heard == lines("ann", 500))
        #expect(scene.bob.safetyNumbers.count == 4 && Set(scene.bob.safetyNumbers).count == 1)
        let keys = try scene.world.wire.compactMap {
            if case .exchange(let offer) = try ChatFrame($0.bytes, json: coder) { offer.publicKey } else { nil }
        }
        #expect(Set(keys).count == 8)
    }

    @Test func anIdleChatKeepsItsConnection() throws {
        let scene = try ChatScene()
        try scene.world.run(for: 600)
        #expect(!scene.ann.hasEnded && scene.ann.safetyNumbers.count == 1)
    }

    @Test func aPeerWhoStaysAwayEndsIt() throws {
        let scene = try ChatScene()
        try scene.world.run(for: 1)
        scene.world.disconnect(scene.bob)
        #expect(try !scene.world.run(for: 85) { scene.ann.hasEnded })
        try scene.world.run(for: 10)
        #expect(scene.ann.error == .contactLost)
    }

    @Test func aGoodbyeToNobodyDoesNotWaitLong() throws {
        let scene = try ChatScene()
        try scene.world.run(for: 1)
        scene.world.disconnect(scene.bob)
        scene.chats.ann.leave(at: scene.world.now)
        #expect(try scene.world.run(for: 11) { scene.ann.hasEnded } && scene.ann.error == nil)
    }

    @Test func noLineIsTakenAfterTheOtherSidesGoodbye() throws {
        let scene = try ChatScene()
        scene.chats.bob.leave(at: scene.world.now)
        #expect(try scene.world.run { scene.ann.events.contains { if case .peerLeft = $0 { true } else { false } } })
        #expect(throws: MessagingError.tooLate) { try scene.world.say(["late"], as: scene.ann) }
    }

    @Test func theInviteIsSpentEvenWhileTheGuestIsAway() throws {
        let scene = try ChatScene()
        try scene.world.run(for: 1)
        scene.world.disconnect(scene.bob)
        try scene.world.say(["for Bob"], as: scene.ann)
        let eve = scene.world.add(
            try Chat(scene.invite, as: .guest, name: name("Bob"), keep: nil, json: coder, at: scene.world.now))
        try scene.world.run(for: 12)
        #expect(eve.error == .keyExchangeFailed && eve.events.isEmpty)
        scene.world.connect(scene.bob)
        #expect(try scene.world.run { scene.bob.heard == ["for Bob"] })
    }

    @Test func aLineHasALimitAndTheQueueAsksForAPause() throws {
        let scene = try ChatScene()
        let longest = String(repeating: "x", count: lineLimit)
        #expect(throws: MessagingError.lineTooLong) { try scene.world.say([longest + "x"], as: scene.ann) }
        try scene.world.say([longest], as: scene.bob)
        #expect(try scene.world.run { scene.ann.heard == [longest] })
        scene.world.disconnect(scene.bob)
        try scene.world.say(Array(repeating: longest, count: 70), as: scene.ann)
        #expect(scene.chats.ann.isBacklogged)
        scene.chats.ann.hangUp(at: scene.world.now)
        try scene.world.run(for: 100)
        #expect(scene.ann.error != nil)
    }
}

@Suite struct RetentionTests {
    /// For how many hours from now each line that was said or heard is to be kept.
    private func hours(_ person: World<ChatEvent>.Person, _ scene: ChatScene) -> [Int?] {
        person.events.flatMap { event -> [Int?] in
            switch event {
            case .heard(_, let expires), .said(_, let expires):
                [expires.map { ($0 - scene.world.now.time + 60) / 3600 }]
            default: []
            }
        }
    }

    @Test(arguments: [(nil, nil), (3600, nil), (nil, 3600), (3600, 86_400)] as [(Int?, Int?)])
    func nothingIsKeptUnlessBothAskForTheSame(ann: Int?, bob: Int?) throws {
        let scene = try ChatScene(keep: (ann, bob))
        try scene.world.say(["one"], as: scene.ann)
        try scene.world.run(for: 1)
        #expect(hours(scene.ann, scene) == [nil] && hours(scene.bob, scene) == [nil])
    }

    @Test func eachLineKeepsTheExpiryItWasSentWith() throws {
        let scene = try ChatScene(keep: (3600, 3600))
        func say() throws {
            try scene.world.say(["line"], as: scene.ann)
            try scene.world.run(for: 1)
        }
        try say()
        // Ann's next line is on its way before she hears of this.
        scene.chats.bob.keep(86_400, at: scene.world.now)
        try say()
        try say()
        scene.chats.ann.keep(86_400, at: scene.world.now)
        try say()
        scene.chats.ann.keep(nil, at: scene.world.now)
        try say()
        #expect(hours(scene.ann, scene) == [1, 1, nil, 24, nil] && hours(scene.bob, scene) == [1, 1, nil, 24, nil])
    }

    @Test func offHoldsAtOnceWhateverTheSenderClaims() throws {
        let scene = try ChatScene(keep: (3600, 3600))
        try scene.world.run(for: 1)
        scene.chats.bob.keep(nil, at: scene.world.now)
        try scene.world.say(["line"], as: scene.ann)
        try scene.world.run(for: 1)
        #expect(hours(scene.bob, scene) == [nil])
    }

    @Test(arguments: [-1_000_000, 1_000_000])
    func theSendersClockDoesNotMoveAnExpiry(skew: Int) throws {
        let scene = try ChatScene(keep: (21_600, 21_600))
        scene.ann.skew = skew
        try scene.world.say(["line"], as: scene.ann)
        try scene.world.run(for: 1)
        #expect(hours(scene.bob, scene) == [skew < 0 ? 5 : 6])
    }
}
