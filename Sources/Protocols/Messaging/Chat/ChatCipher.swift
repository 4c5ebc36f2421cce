import Primitives

/// The two sides of a chat. Each key is derived for one of them, so that nothing can be reflected to its sender.
package enum Role: UInt8, Sendable {
    case host = 1
    case guest = 2

    var other: Role { self == .host ? .guest : .host }
}

/// The keys of one connection: a chain for each direction, and AES-256-GCM.
struct ChatCipher {
    private var sending: Chain
    private var receiving: ReplayWindow

    init(session: SecretBytes, as role: Role) throws {
        sending = Chain(try session.key(for: "chat chain", [role.rawValue]))
        receiving = ReplayWindow(Chain(try session.key(for: "chat chain", [role.other.rawValue])), width: 1)
    }

    mutating func seal(_ plaintext: Block) throws -> ChatFrame.Message {
        let counter: UInt64 = sending.position
        let nonce: [UInt8] = Random.bytes(AEAD.Mode.gcm.nonceSize)
        let sealed: Block = try AEAD(.aes256, .gcm, key: sending.next())
            .seal([plaintext], nonce: nonce, associatedData: Self.associatedData(counter))
        return ChatFrame.Message(counter: counter, nonce: nonce, sealed: [UInt8](revealing: sealed))
    }

    mutating func open(_ message: ChatFrame.Message) throws -> Block {
        try receiving.take(message.counter) {
            try AEAD(.aes256, .gcm, key: $0)
                .open(
                    [Block(message.sealed)], nonce: message.nonce, associatedData: Self.associatedData(message.counter))
        }
    }

    private static func associatedData(_ counter: UInt64) -> [UInt8] { [ChatFrame.version] + counter.bigEndianBytes(8) }
}
