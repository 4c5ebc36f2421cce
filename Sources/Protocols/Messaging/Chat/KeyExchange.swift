import Primitives

/// One attempt to agree on keys with one connection. It succeeds only with someone who holds the invite and the secret
/// half of the identity key that they show.
struct KeyExchange {
    /// The secrets that both sides derive once they have each other's keys. They are not confirmed yet.
    struct Agreement {
        let cipher: ChatCipher
        let peerIdentity: [UInt8]
        /// The sixty digits that the users compare. Like the identity keys, they outlast the connection.
        let safetyNumber: String
        let binding: ChatBinding
        fileprivate let confirmation: SecretBytes

        func completion(by role: Role, timestamp: UInt64) throws -> ChatFrame {
            .complete(tag: try tag(by: role, timestamp), timestamp: timestamp)
        }

        func isConfirmed(by role: Role, tag: [UInt8], timestamp: UInt64) throws -> Bool {
            try self.tag(by: role, timestamp).constantTimeEquals(tag)
        }

        private func tag(by role: Role, _ timestamp: UInt64) throws -> [UInt8] {
            try confirmation.tag(for: "chat complete", [role.rawValue] + timestamp.bigEndianBytes(8))
        }
    }

    static let timeout: Duration = .seconds(10)

    let started: Duration
    let offer: ChatFrame.Exchange
    private(set) var agreement: Agreement?
    private var ephemeral: ExchangeKey?

    init(identity: ExchangeKey, at now: Moment) throws {
        let ephemeral = try ExchangeKey()
        self.ephemeral = ephemeral
        started = now.uptime
        offer = ChatFrame.Exchange(
            publicKey: ephemeral.publicKey, identityKey: identity.publicKey, timestamp: now.timestamp)
    }

    /// Takes the other side's offer, once, and wipes the ephemeral key.
    mutating func agree(with theirs: ChatFrame.Exchange, as role: Role, identity: ExchangeKey, invite: Invite) throws
        -> Agreement
    {
        guard let ephemeral else { throw FrameError.replayed }
        func hostFirst<Value>(_ ours: Value, _ theirs: Value) -> [Value] {
            role == .host ? [ours, theirs] : [theirs, ours]
        }
        let offers: [ChatFrame.Exchange] = hostFirst(offer, theirs)
        let secrets: [SecretBytes] =
            try [invite.secret, ephemeral.shared(with: theirs.publicKey)]
            + hostFirst(identity.shared(with: theirs.publicKey), ephemeral.shared(with: theirs.identityKey))
        let transcript: [UInt8] = offers.flatMap { $0.publicKey + $0.identityKey + $0.timestamp.bigEndianBytes(8) }
        let session = try SecretBytes(joining: secrets).key(for: "chat session", transcript)
        let agreement = Agreement(
            cipher: try ChatCipher(session: session, as: role), peerIdentity: theirs.identityKey,
            safetyNumber: try Self.safetyNumber(of: offers.flatMap(\.identityKey), invite),
            binding: try ChatBinding(identities: offers.flatMap(\.identityKey), invite),
            confirmation: try session.key(for: "chat confirmation"))
        self.agreement = agreement
        self.ephemeral = nil
        return agreement
    }

    /// Returns twelve groups of five digits, each made from five bytes.
    private static func safetyNumber(of identities: [UInt8], _ invite: Invite) throws -> String {
        let groups: [String] = try (0..<12).map { index in
            let bytes: [UInt8] = try invite.secret.tag(for: "safety number", identities + [UInt8(index)])
            let number: Int = bytes.prefix(5).reduce(0) { $0 << 8 | Int($1) }
            return String(String(100_000 + number % 100_000).dropFirst())
        }
        return groups.joined(separator: " ")
    }
}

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
