import Messaging
import Primitives
import StrictJSON
import TestSupport

package func name(_ text: String) -> Name { Name(text) ?? .guest }

/// `count` lines that differ from all others.
package func lines(_ prefix: String, _ count: Int) -> [String] { (0..<count).map { "\(prefix) \($0) é" } }

/// The JSON coder that `cypher-net` lends to a chat.
package let coder: any JSONCoder = StrictJSONCoder()

/// Stands in for two OpenPGP keys. A signature is the signer's name and the statement.
package final class NamedProver: ChatProver {
    package private(set) var signed: [[UInt8]] = []
    private let (own, peer): (String?, String)

    /// Without a name of its own, it cannot sign.
    package init(_ own: String?, expecting peer: String) { (self.own, self.peer) = (own, peer) }

    package func signature(over statement: [UInt8]) -> Block? {
        signed.append(statement)
        return own.map { Block($0.bytes + statement) }
    }

    package func accepts(_ signature: Block, over statement: [UInt8]) -> Bool {
        signature.array == peer.bytes + statement
    }
}

/// Ann hosts a chat, and Bob has just connected.
package struct ChatScene {
    package let world: World<ChatEvent>
    package let invite: Invite
    package let chats: (ann: Chat, bob: Chat)
    package let ann: World<ChatEvent>.Person
    package let bob: World<ChatEvent>.Person

    package init(
        seed: UInt64 = 1, keep: (ann: Int?, bob: Int?) = (nil, nil),
        provers: (ann: any ChatProver, bob: any ChatProver)? = nil
    ) throws {
        invite = Invite(chatAt: "ws://relay.example", needsProof: provers != nil)
        world = World(seed: seed)
        chats = (
            try Chat(
                invite, as: .host, name: name("Ann"), keep: keep.ann, prover: provers?.ann, json: coder,
                jitter: world.jitter(), at: world.now
            ),
            try Chat(
                invite, as: .guest, name: name("Bob"), keep: keep.bob, prover: provers?.bob, json: coder,
                jitter: world.jitter(),
                at: world.now)
        )
        (ann, bob) = (world.add(chats.ann), world.add(chats.bob))
    }
}

/// Ann hosts a room.
package struct RoomScene {
    package typealias Person = World<RoomEvent>.Person

    package let world: World<RoomEvent>
    package let host: RoomHost
    package let ann: Person

    package init(seed: UInt64 = 1, approvesAll: Bool = true, rekeying: RekeyThresholds = RekeyThresholds()) throws {
        world = World(seed: seed)
        host = try RoomHost(
            relay: "ws://relay.example", name: name("Ann"), isHighSecurity: false, approvesAll: approvesAll,
            rekeying: rekeying, jitter: world.jitter())
        ann = world.add(host)
    }

    package func requestJoin(_ who: String, with invite: Invite? = nil) throws -> Person {
        world.add(try RoomGuest(invite ?? host.invite, name: name(who), jitter: world.jitter(), at: world.now))
    }

    /// Returns once the guest is in, and all is quiet.
    package func admit(_ who: String) throws -> Person {
        let guest = try requestJoin(who)
        try world.run { !guest.members.isEmpty }
        try world.run(for: 1)
        return guest
    }
}

extension World<ChatEvent>.Person {
    package var heard: [String] { events.compactMap { if case .heard(let text, _) = $0 { text.text } else { nil } } }

    /// One for each key exchange.
    package var safetyNumbers: [String] { events.compactMap { if case .secured(let text) = $0 { text } else { nil } } }
}

extension World<RoomEvent>.Person {
    package var room: (any Room)? { endpoint as? RoomGuest ?? endpoint as? RoomHost }
    package var members: [String] { room?.members.map(\.name.description) ?? [] }

    /// As `NAME: TEXT`.
    package var heard: [String] {
        events.compactMap { if case .heard(let text, let name) = $0 { "\(name): \(text.text)" } else { nil } }
    }

    package func heard(from who: String) -> [String] {
        events.compactMap { if case .heard(let text, name(who)) = $0 { text.text } else { nil } }
    }
}
