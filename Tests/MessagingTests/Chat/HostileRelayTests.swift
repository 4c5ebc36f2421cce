import Primitives
import Simulation
import TestSupport
import Testing

@testable import Messaging

@Suite struct HostileRelayTests {
    @Test func theRelaySeesOnlyTheThreeFramesAndNoSecret() throws {
        let scene = try ChatScene()
        try scene.world.say(["a private line"], as: scene.ann)
        try scene.world.run(for: 1)
        var counters: [UInt64] = []
        for (from, bytes, _) in scene.world.wire {
            #expect(!bytes.text.contains(Base64.standard.encode(scene.invite.secret)))
            guard case .message(let message) = try ChatFrame(bytes, json: coder) else { continue }
            #expect(bytes.text.hasPrefix(#"{"v":1,"c":\#(message.counter),"n":""#))
            #expect(message.sealed.firstRange(of: "private".bytes) == nil)
            if from == scene.ann.peer { counters.append(message.counter) }
        }
        #expect(counters.count > 2 && counters == Array(0..<UInt64(counters.count)))
    }

    @Test(arguments: Fault.allCases)
    func oneBadFrameCostsNoLine(fault: Fault) throws {
        let scene = try ChatScene()
        try scene.world.run(for: 1)
        var count = 0
        scene.world.tamper = {
            count += 1
            return count == 3 ? fault.applied(to: $0, detail: 70) : [$0]
        }
        try scene.world.say(lines("ann", 10), as: scene.ann)
        try scene.world.run(for: 15)
        #expect(scene.bob.heard == lines("ann", 10) && scene.ann.heard.isEmpty)
        let refusals = (scene.ann.events + scene.bob.events).count { if case .refused = $0 { true } else { false } }
        #expect(refusals == (fault == .drop ? 0 : 1))
        if fault == .change || fault == .cut { #expect(scene.bob.safetyNumbers.count == 2) }
    }

    @Test func theTwoDirectionsShareNoKey() throws {
        let session = Random.secret(32)
        var (host, guest) = (try ChatCipher(session: session, as: .host), try ChatCipher(session: session, as: .guest))
        var message = try host.seal([1])
        #expect(throws: CryptoError.authenticationFailed) { try host.open(message) }
        #expect(try guest.open(message).array == [1])
        message.counter = 1
        #expect(throws: CryptoError.authenticationFailed) { try guest.open(message) }
    }

    @Test(arguments: 0...1, [false, true])
    func swappedKeysAgreeOnNothing(field: Int, isOfSmallOrder: Bool) throws {
        let scene = try ChatScene()
        let key = isOfSmallOrder ? [UInt8](repeating: 0, count: 32) : try ExchangeKey().publicKey
        scene.world.tamper = { frame in
            guard case .exchange(var offer) = try ChatFrame(frame.bytes, json: coder) else { return [frame] }
            if field == 0 { offer.publicKey = key } else { offer.identityKey = key }
            var swapped = frame
            swapped.bytes = ChatFrame.exchange(offer).encoded
            return [swapped]
        }
        try scene.world.say(["secret"], as: scene.bob)
        #expect(try !scene.world.run(for: 9.5) { scene.bob.hasEnded })
        try scene.world.run(for: 1.5)
        #expect(scene.bob.error == .keyExchangeFailed && !scene.ann.hasEnded)
        #expect(
            try !scene.world.wire.contains {
                if case .message = try ChatFrame($0.bytes, json: coder) { true } else { false }
            })
    }

    /// The relay runs the whole protocol itself, towards each side, with all but the invite's secret.
    @Test(arguments: [Role.host, .guest])
    func aRelayInTheMiddleLacksTheInvite(role: Role) throws {
        let world = World<ChatEvent>()
        let people = try [role, role.other].map {
            world.add(try Chat(Invite(chatAt: "ws://r"), as: $0, name: .guest, keep: nil, json: coder, at: world.now))
        }
        try world.run(for: 11)
        #expect(people.allSatisfy { $0.safetyNumbers.isEmpty })
    }

    @Test func nobodyTalksToTheirOwnEcho() throws {
        let scene = try ChatScene()
        scene.world.tamper = { Array(Fault.reflect.applied(to: $0, detail: 0).suffix(1)) }
        try scene.world.run(for: 11)
        #expect(scene.ann.safetyNumbers.isEmpty && scene.bob.safetyNumbers.isEmpty)
    }

    @Test func aRecordedConnectionCannotBePlayedAgain() throws {
        let scene = try ChatScene()
        try scene.world.say(["pay 10"], as: scene.bob)
        try scene.world.run(for: 1)
        let recording = scene.world.wire.filter { $0.from == scene.bob.peer }
        try scene.chats.ann.handle(.arrived(99), at: scene.world.now)
        for frame in recording { try scene.chats.ann.handle(.frame(from: 99, frame.bytes), at: scene.world.now) }
        try scene.world.run(for: 15)
        #expect(scene.ann.heard == ["pay 10"] && scene.ann.safetyNumbers.count == 1)
    }

    @Test(arguments: [
        "", "hello", "{}", #"{"type":"message","text":"hi"}"#, #"{"v":2,"c":0,"n":"","d":"","t":""}"#,
        #"{"v":1,"c":18446744073709551616}"#, #"{"v":1,"v":1}"#, #"{"v":01}"#, #"{"v":{"v":1}}"#,
        #"{"v":1,"c":1e999999999999}"#, #"{"v":1,"c":-1}"#, #"{"v":1,"c":0.5}"#, #"{"\ud800":1}"#, "[]",
    ])
    func otherTextIsNoFrame(text: String) {
        #expect(throws: FrameError.malformed) { try ChatFrame(text.bytes, json: coder) }
    }

    @Test(arguments: ["a", "\u{301}", #"\u0301"#]) func onlyPlainASCIIIsReadEvenInAnUnknownMember(value: String) {
        let text = #"{"t":"AAAAAAAAAAAAAAAAAAAAAA==","d":"AQ==","n":"AAAAAAAAAAAAAAAA","c":42,"v":1,"x":"\#(value)"}"#
        #expect(((try? ChatFrame(text.bytes, json: coder)) != nil) == (value == "a"))
    }

    @Test func anyOrderAndSpacingOfMembersIsRead() throws {
        let text = #" { "t": "AAAAAAAAAAAAAAAAAAAAAA==", "d": "AQ==", "n": "AAAAAAAAAAAAAAAA", "c": 42, "v": 1 } "#
        let zeros = [UInt8](repeating: 0, count: 16)
        #expect(
            try ChatFrame(text.bytes, json: coder)
                == .message(.init(counter: 42, nonce: Array(zeros[..<12]), sealed: [1] + zeros)))
    }

    @Test(arguments: 1...20 as ClosedRange<UInt64>)
    func linesSurviveAnyMixOfFaults(seed: UInt64) throws {
        let scene = try ChatScene(seed: seed)
        var random = SeededRandom(seed: seed)
        try scene.world.run(for: 1)
        scene.world.tamper = { frame in
            guard random.number(in: 0...19) == 0 else { return [frame] }
            return Fault.allCases[random.number(in: 0...5)].applied(to: frame, detail: random.number(in: 0...9999))
        }
        for round in 0..<10 {
            for person in scene.world.people { try scene.world.say(lines("round \(round)", 8), as: person) }
            if random.number(in: 0...2) == 0 { scene.world.connect(scene.world.people[random.number(in: 0...1)]) }
            try scene.world.run(for: Double(random.number(in: 0...4000)) / 1000)
        }
        scene.world.tamper = { [$0] }
        let all = (0..<10).flatMap { lines("round \($0)", 8) }
        try scene.world.run { scene.ann.heard.count >= all.count && scene.bob.heard.count >= all.count }
        #expect(scene.ann.heard == all && scene.bob.heard == all)
    }
}
