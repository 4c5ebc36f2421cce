import Messaging
import Primitives
import Simulation
import TestSupport
import Vault

extension MessagingError: Refusal {}
extension FrameError: Refusal {}

func checkInvite(_ input: [UInt8]) throws {
    guard let invite = try unlessRefused({ try Invite(input.text) }) else { return }
    try require(try invite.revealed() == input.text.filter { !$0.isWhitespace }, "an invite has one spelling")
    try require(try invite.channel().count == ChannelRequest.nameSize, "an invite names a channel")
}

func inviteSeeds(files _: [[UInt8]]) throws -> [[UInt8]] {
    try (0..<12).flatMap { number in
        let relay = "ws://\(String(repeating: "r", count: number)).example:8800"
        let room = try RoomHost(relay: relay, name: .host, isHighSecurity: number % 2 == 0, approvesAll: false)
        return try [
            Invite(chatAt: relay, needsProof: number % 2 == 0).revealed().bytes, (room.invite.revealed() + "\n").bytes,
        ]
    }
}

/// Reads the input as a frame, and as what a frame with a good tag might hold.
func checkChatFrame(_ input: [UInt8]) throws {
    if let frame = try unlessRefused({ try ChatFrame(input, json: coder) }) {
        try require(try ChatFrame(frame.encoded, json: coder) == frame, "a written frame reads back the same")
    }
    if let item = try? ChatItem(Block(input)) {
        try require(try ChatItem(item.encoded).encoded.array == item.encoded.array, "an item reads back the same")
    }
    let kept = KeptLine.all(in: Block(input + [0x0A]))
    let written = kept.flatMap { line -> [UInt8] in
        let start: [UInt8] = line.speaker.isEmpty ? [] : line.speaker.array + ": ".bytes
        return start + line.text.array + [0x0A]
    }
    try require(written == input + [0x0A], "kept lines lose no byte")
}

func chatFrameSeeds(files _: [[UInt8]]) throws -> [[UInt8]] {
    let scene = try ChatScene()
    try scene.world.say(lines("line", 12), as: scene.ann)
    try scene.world.run(for: 1)
    let items: [ChatItem] = [
        .name(name("Zoë Lee")), .retentionRequest(nil), .retentionRequest(3600),
        .line([65], sent: scene.world.now.time, lifetime: 3600),
        .goodbye, .proof([1, 2, 3]), .refusal,
    ]
    return scene.world.wire.map(\.bytes) + items.map(\.encoded.array) + ["Ann: one: two\nBob: \n".bytes]
}

/// Reads the input as a frame, and as each thing that a frame with a good tag and signature might hold.
func checkRoomFrame(_ input: [UInt8]) throws {
    if let frame = try unlessRefused({ try RoomFrame(input) }) {
        try require(frame.encoded == input, "a frame keeps its bytes")
    }
    if let entry = try? Entry(Block(input)) {
        try require(try Entry(entry.encoded).encoded.array == entry.encoded.array, "an entry reads back the same")
    }
    if let content = try? Post.Content(Block(input)), case .file(let name, _, _) = content {
        let safe = try SharedFile(name: name, contents: []).name.bytes
        let isHarmless = !safe.contains { $0 < 0x20 || $0 == UInt8(ascii: "/") } && !".-".bytes.contains(safe[0])
        try require(isHarmless && safe.count < 255, "a file's name stays in its folder")
    }
    var cursor = Cursor(input)
    if let welcome = try? Welcome(&cursor) { try require(welcome.encoded == input, "a welcome keeps its bytes") }
}

func roomFrameSeeds(files _: [[UInt8]]) throws -> [[UInt8]] {
    let scene = try RoomScene()
    _ = try scene.admit("Bob")
    try scene.world.say(lines("line", 10), as: scene.ann)
    try scene.world.run(for: 1)
    var random = SeededRandom(seed: 1)
    let member = random.bytes(32) + [3] + "Bob".bytes
    let contents: [[UInt8]] = [
        [0], [5], [1] + "text".bytes, [2] + member, [3] + random.bytes(16) + [2], [4] + random.bytes(128) + [1],
        hex("02 00000010 00000100 07") + "../.a/b".bytes, random.bytes(124) + member + member,
    ]
    return scene.world.wire.map(\.bytes) + contents
}

/// The input is a script for a hostile relay, three bytes a frame. Once it has run out, the relay is honest.
private func follow<Event>(_ script: [UInt8], in world: World<Event>) {
    var rest = script.prefix(3 * 12)
    world.tamper = { [unowned world] frame in
        guard let choice = rest.popFirst().map({ Int($0 % 10) }) else { return [frame] }
        let detail = Int(rest.popFirst() ?? 0) << 8 | Int(rest.popFirst() ?? 0)
        if choice < Fault.allCases.count { return Fault.allCases[choice].applied(to: frame, detail: detail) }
        var old = frame
        old.bytes = world.wire[detail % world.wire.count].bytes
        return choice == 6 ? [old, frame] : [frame]
    }
}

/// Whole conversations through a relay that the input steers. The first byte picks a chat, one with proofs, or a room.
func checkConversation(_ input: [UInt8]) throws {
    let (said, script) = (lines("line", 2), Array(input.dropFirst()))
    let outcome: (heard: [String], isComplete: Bool)
    if input.first.map({ $0 % 4 != 0 }) ?? true {
        let provers = (NamedProver("Ann", expecting: "Bob"), NamedProver("Bob", expecting: "Ann"))
        let scene = try ChatScene(provers: input.first.map { $0 % 4 } == 1 ? provers : nil)
        follow(script, in: scene.world)
        try scene.world.say(said, as: scene.bob)
        scene.chats.bob.leave(at: scene.world.now)
        try scene.world.run(for: 600) { scene.bob.hasEnded }
        try require(scene.bob.hasEnded && scene.bob.heard.isEmpty, "a guest ends, and never hears itself")
        outcome = (scene.ann.heard, scene.bob.error == nil)
    } else {
        let scene = try RoomScene()
        follow(script, in: scene.world)
        let bob = try scene.requestJoin("Bob")
        try scene.world.say(said, as: bob)
        try bob.endpoint.leave(at: scene.world.now)
        try scene.world.run(for: 600) { bob.hasEnded }
        try require(bob.hasEnded && bob.error != .hostMisbehaved, "a guest ends, and blames no honest host")
        outcome = (scene.ann.heard(from: "Bob"), bob.error == nil)
    }
    try require(said.starts(with: outcome.heard), "lines arrive unchanged, once and in order")
    try require(!outcome.isComplete || outcome.heard == said, "a good ending means that all was delivered")
}

func conversationSeeds(files _: [[UInt8]]) -> [[UInt8]] {
    var random = SeededRandom(seed: 1)
    return (0..<24).map { [$0] + [UInt8](repeating: 9, count: 3 * Int($0 / 3)) + random.bytes(9) }
}
