import Primitives

/// One try at agreeing on keys with one connection. It succeeds only with someone who holds the invite and the secret
/// half of the identity key that they show.
struct KeyExchange {
    /// What both sides hold once they have each other's keys. It is not confirmed yet.
    struct Agreement {
        let cipher: ChatCipher
        let peerIdentity: [UInt8]
        /// Sixty digits. Like the identity keys, they outlast the connection.
        let safetyNumber: String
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

    static let limit: Duration = .seconds(10)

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
            confirmation: try session.key(for: "chat confirmation"))
        self.agreement = agreement
        self.ephemeral = nil
        return agreement
    }

    /// Twelve groups of five digits, each from five bytes.
    private static func safetyNumber(of identities: [UInt8], _ invite: Invite) throws -> String {
        let groups: [String] = try (0..<12).map { index in
            let bytes: [UInt8] = try invite.secret.tag(for: "safety number", identities + [UInt8(index)])
            let number: Int = bytes.prefix(5).reduce(0) { $0 << 8 | Int($1) }
            return String(String(100_000 + number % 100_000).dropFirst())
        }
        return groups.joined(separator: " ")
    }
}
