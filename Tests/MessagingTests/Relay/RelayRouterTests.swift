import Primitives
import TestSupport
import Testing

@testable import Messaging

@Suite struct RelayWireTests {
    @Test func messagesHaveTheDocumentedLayout() throws {
        let events: [(RelayEvent, String)] = [
            (.welcome(you: 3, others: [1, 2]), "01 00000003 00000001 00000002"), (.arrived(258), "02 00000102"),
            (.left(.max), "03 FFFFFFFF"), (.frame(from: 1, [0xAB]), "04 00000001 AB"),
        ]
        for (event, bytes) in events {
            #expect(event.encoded == hex(bytes))
            #expect(try RelayEvent(parsing: hex(bytes)) == event)
        }
        let requests: [(RelayRequest, String)] = [(.broadcast([]), "01"), (.send(to: 2, [0xAB]), "02 00000002 AB")]
        for (request, bytes) in requests {
            #expect(request.encoded == hex(bytes))
            #expect(try RelayRequest(parsing: hex(bytes)) == request)
        }
    }

    @Test(arguments: ["", "00", "01", "01 00000001 00", "02 000000", "02 00000001 00", "04 0000", "05 00000001"])
    func malformedEventsAreRefused(bytes: String) {
        #expect(throws: RelayError.malformedMessage) { try RelayEvent(parsing: hex(bytes)) }
    }

    @Test func aPayloadMayFillTheLimitButNotPassIt() throws {
        let full = [UInt8](repeating: 7, count: 256 << 10)
        #expect(try RelayRequest(parsing: [1] + full) == .broadcast(full))
        #expect(throws: RelayError.malformedMessage) { try RelayRequest(parsing: [1] + full + [7]) }
    }
}

@Suite struct RelayRouterTests {
    private func channel(_ number: Int, mustExist: Bool = false) -> ChannelRequest {
        ChannelRequest(name: [UInt8](repeating: 0, count: 12) + number.bigEndianBytes(4), mustExist: mustExist)
    }

    @Test func framesStayInTheirChannelAndNeverComeBack() throws {
        var router = RelayRouter<String>()
        for name in ["ann", "bob"] { _ = try router.admit(name, to: channel(1)) }
        #expect(try router.admit("eve", to: channel(2)).first?.event == .welcome(you: 1, others: []))
        let arrival = try router.admit("cat", to: channel(1, mustExist: true))
        #expect(arrival.map(\.event) == [.welcome(you: 3, others: [1, 2]), .arrived(3)])
        #expect(arrival.map(\.recipients) == [["cat"], ["ann", "bob"]])

        #expect(router.route(.broadcast([9]), from: "bob")?.event == .frame(from: 2, [9]))
        #expect(router.route(.broadcast([9]), from: "bob")?.recipients == ["ann", "cat"])
        #expect(router.route(.send(to: 1, [9]), from: "bob")?.recipients == ["ann"])
        #expect(router.route(.send(to: 2, [9]), from: "bob")?.recipients == [])
        #expect(router.route(.send(to: 2, [9]), from: "eve")?.recipients == [])
        #expect(router.route(.broadcast([9]), from: "nobody") == nil)
    }

    @Test func aChannelOutlivesItsOpenerAndEndsWithItsLastMember() throws {
        var router = RelayRouter<String>()
        for name in ["ann", "bob"] { _ = try router.admit(name, to: channel(1)) }
        #expect(router.remove("ann")?.event == .left(1))
        #expect(router.remove("ann") == nil)
        #expect(try router.admit("cat", to: channel(1, mustExist: true)).first?.event == .welcome(you: 3, others: [2]))
        for name in ["bob", "cat"] { _ = router.remove(name) }
        #expect(throws: RelayRefusal.noSuchChannel) { try router.admit("dan", to: channel(1, mustExist: true)) }
        #expect(router.isEmpty)
    }

    @Test func withoutTheTokenAChannelCanBeEnteredButNotOpened() throws {
        var router = RelayRouter<String>()
        #expect(throws: RelayRefusal.tokenNeeded) { try router.admit("bob", to: channel(1), mayOpen: false) }
        _ = try router.admit("ann", to: channel(1))
        #expect(try router.admit("bob", to: channel(1), mayOpen: false).count == 2)
    }

    @Test func aProofIsGoodForOneTokenAndOneChannel() throws {
        let (token, other) = (try #require(RelayToken(Random.secret(16))), try #require(RelayToken(Random.secret(16))))
        let proof = try token.proof(for: channel(1))
        #expect(token.accepts(proof, for: channel(1)) && !token.accepts([], for: channel(1)))
        #expect(!token.accepts(proof, for: channel(2)) && !other.accepts(proof, for: channel(1)))
        #expect(RelayToken(Random.secret(15)) == nil)
    }

    @Test(arguments: [(64, 1, RelayRefusal.channelFull), (2048, 100, .relayFull)])
    func eachLimitRefusesOneMoreUntilSomeoneLeaves(members: Int, channels: Int, refusal: RelayRefusal) throws {
        var router = RelayRouter<Int>()
        for member in 0..<members { _ = try router.admit(member, to: channel(member % channels)) }
        #expect(throws: refusal) { try router.admit(members, to: channel(members % channels)) }
        _ = router.remove(0)
        #expect(try router.admit(members, to: channel(members % channels)).count == 2)
    }
}

@Suite struct RelayTimeoutTests {
    @Test func aHandshakeCannotBeDrawnOut() {
        var timeout = RelayTimeout(connectedAt: .zero)
        timeout.heard(at: .seconds(14))
        #expect(!timeout.isOverdue(at: .seconds(14)) && timeout.isOverdue(at: .seconds(15)))
    }

    @Test func aMemberStaysWhileItSends() {
        var timeout = RelayTimeout(connectedAt: .zero)
        timeout.admitted(at: .zero)
        timeout.heard(at: .seconds(80))
        #expect(!timeout.isOverdue(at: .seconds(169)) && timeout.isOverdue(at: .seconds(170)))
        timeout.dismissed(at: .seconds(100))
        timeout.heard(at: .seconds(110))
        #expect(timeout.isOverdue(at: .seconds(115)))
    }
}
