import Primitives

/// The four frames by which a guest joins. They lie in epoch 0, have their step as their sequence number, name the
/// guest in both directions, and are sealed under the invite's secret.
enum JoinStep: UInt64 {
    case request, answer, confirmation, welcome

    /// The most milliseconds by which a request's timestamp may differ from the host's clock.
    static let clockTolerance: UInt64 = 60_000

    func frame(_ content: [UInt8], guest: MemberID, _ invite: Invite) throws -> [UInt8] {
        let header = RoomFrame.Header(epoch: 0, sequence: rawValue, sender: guest)
        return try RoomFrame(sealing: Block(content), header, key: Self.key(header, invite)).encoded
    }

    static func open(_ frame: RoomFrame, _ invite: Invite) throws -> (step: JoinStep, content: Cursor) {
        guard let step = JoinStep(rawValue: frame.header.sequence) else { throw FrameError.malformed }
        return (step, Cursor(try frame.open(with: key(frame.header, invite))))
    }

    /// Adds an inner encryption that other holders of the invite cannot open. Returns a nonce, the ciphertext and the
    /// tag.
    func box(_ content: [UInt8], key: SecretBytes) throws -> [UInt8] {
        let nonce: [UInt8] = Random.bytes(ChaCha20Poly1305.nonceSize)
        return nonce + (try cipher(key).seal(content, nonce: nonce, associatedData: []))
    }

    func unbox(_ cursor: inout Cursor, key: SecretBytes) throws -> Cursor {
        let nonce: [UInt8] = try cursor.bytes(ChaCha20Poly1305.nonceSize)
        return Cursor(try cipher(key).open(cursor.rest(), nonce: nonce, associatedData: []))
    }

    private func cipher(_ key: SecretBytes) throws -> ChaCha20Poly1305 {
        try ChaCha20Poly1305(key: key.key(for: "join box", rawValue.bigEndianBytes(8)))
    }

    private static func key(_ header: RoomFrame.Header, _ invite: Invite) throws -> SecretBytes {
        try invite.secret.key(for: "join frame", header.encoded)
    }
}

/// The first byte of the host's answer. An approval goes on with a new X25519 key.
enum JoinDecision: UInt8 {
    case undecided, approved, denied, full, clocksDiffer
}

/// The keys that a guest and the host derive while the guest joins.
enum JoinKeys {
    static let nonceSize: Int = 16

    /// Derives the key that protects the request and the answer, from the guest's new key and the host's key in the
    /// invite.
    static func request(_ shared: SecretBytes, guestKey: [UInt8], hostKey: [UInt8], _ invite: Invite) throws
        -> SecretBytes
    {
        try SecretBytes(joining: [invite.secret, shared]).key(for: "join request", guestKey + hostKey)
    }

    /// Derives the session key, which adds the key in the host's approval and binds the guest's whole request.
    static func session(_ shared: SecretBytes, request: SecretBytes, approvalKey: [UInt8], application: [UInt8]) throws
        -> SecretBytes
    {
        try SecretBytes(joining: [request, shared]).key(for: "join session", approvalKey + application)
    }

    /// Returns the guest's first key for rekeying, then the HMAC by which it shows that it holds the session key.
    static func confirmation(of exchangeKey: [UInt8], session: SecretBytes) throws -> [UInt8] {
        try exchangeKey + session.key(for: "join confirmation").tag(for: "join confirmation", exchangeKey)
    }
}

/// The state that a newcomer starts from, in an epoch that begins with its arrival.
package struct Welcome {
    let epoch: UInt32
    /// The sequence number of the epoch's first entry.
    let position: UInt64
    let key: WrappedKey
    let members: [Member]

    package var encoded: [UInt8] {
        let start: [UInt8] = epoch.bigEndianBytes(4) + position.bigEndianBytes(8)
        return start + key.encoded + members.flatMap(\.encoded)
    }
}

extension Welcome {
    package init(_ cursor: inout Cursor) throws {
        (epoch, position, key) = (try cursor.integer(), try cursor.integer(), try WrappedKey(&cursor))
        var members: [Member] = []
        while !cursor.isAtEnd, members.count < Roster.limit { members.append(try Member(reading: &cursor)) }
        try cursor.finish()
        self.members = members
    }
}

/// A guest's side of the join handshake. It repeats its last frame until the host answers.
struct JoinClient {
    enum Progress {
        case decision(JoinDecision)
        case welcome(Welcome, session: SecretBytes, exchangeKey: ExchangeKey)
    }

    static let retryInterval: Duration = .seconds(5)

    private let invite: Invite
    private let id: MemberID
    /// A nonce, the signing key and the name.
    private let application: [UInt8]
    private let joinKey: ExchangeKey
    private let requestKey: SecretBytes
    private var approval: (session: SecretBytes, exchangeKey: ExchangeKey)?

    init(_ member: Member, _ invite: Invite) throws {
        let joinKey = try ExchangeKey()
        guard case .room(let hostKey, _, _) = invite.kind, let shared = try? joinKey.shared(with: hostKey) else {
            throw MessagingError.badInvite
        }
        self.invite = invite
        self.joinKey = joinKey
        id = member.id
        application = Random.bytes(JoinKeys.nonceSize) + member.encoded
        requestKey = try JoinKeys.request(shared, guestKey: joinKey.publicKey, hostKey: hostKey, invite)
    }

    func frame(at now: Moment) throws -> [UInt8] {
        guard let approval else {
            let box: [UInt8] = try JoinStep.request.box(now.timestamp.bigEndianBytes(8) + application, key: requestKey)
            return try JoinStep.request.frame(joinKey.publicKey + box, guest: id, invite)
        }
        let confirmation: [UInt8] = try JoinKeys.confirmation(
            of: approval.exchangeKey.publicKey, session: approval.session)
        return try JoinStep.confirmation.frame(confirmation, guest: id, invite)
    }

    /// Throws for any frame but the host's next one to this guest.
    mutating func receive(_ frame: RoomFrame) throws -> Progress {
        guard frame.header.epoch == 0, frame.header.sender == id else { throw FrameError.forged }
        var (step, content): (JoinStep, Cursor) = try JoinStep.open(frame, invite)
        if step == .welcome, let approval {
            content = try step.unbox(&content, key: approval.session)
            return .welcome(try Welcome(&content), session: approval.session, exchangeKey: approval.exchangeKey)
        }
        guard step == .answer else { throw FrameError.replayed }
        content = try step.unbox(&content, key: requestKey)
        guard let decision = JoinDecision(rawValue: try content.byte()) else { throw FrameError.malformed }
        guard approval == nil || decision == .denied || decision == .full else { throw FrameError.replayed }
        if decision == .approved {
            let approvalKey: [UInt8] = try content.bytes(keySize)
            let session: SecretBytes = try JoinKeys.session(
                joinKey.shared(with: approvalKey), request: requestKey, approvalKey: approvalKey,
                application: application)
            approval = (session, try ExchangeKey())
        }
        return .decision(decision)
    }
}
