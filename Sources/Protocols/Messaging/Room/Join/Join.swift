import Primitives

/// The four frames by which a guest joins. They lie in epoch 0, have their step for a sequence number, name the guest
/// in both directions, and are sealed under the invite's secret.
enum JoinStep: UInt64 {
    case request, answer, confirmation, welcome

    /// How far a request's timestamp may be from the host's clock, in milliseconds.
    static let window: UInt64 = 60_000

    func frame(_ content: [UInt8], guest: MemberID, _ invite: Invite) throws -> [UInt8] {
        let header = RoomFrame.Header(epoch: 0, sequence: rawValue, sender: guest)
        return try RoomFrame(sealing: Block(content), header, key: Self.key(header, invite)).encoded
    }

    static func open(_ frame: RoomFrame, _ invite: Invite) throws -> (step: JoinStep, content: Cursor) {
        guard let step = JoinStep(rawValue: frame.header.sequence) else { throw FrameError.malformed }
        return (step, Cursor(try frame.open(with: key(frame.header, invite))))
    }

    /// A second seal, which others who hold the invite cannot open: a nonce, the ciphertext and the tag.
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
enum Verdict: UInt8 {
    case undecided, approved, denied, full, clocksDiffer
}

/// What a guest and the host derive while the guest joins.
enum JoinKeys {
    static let nonceSize: Int = 16

    /// From the guest's new key and the host's key in the invite. It guards the request and the answer.
    static func request(_ shared: SecretBytes, guestKey: [UInt8], hostKey: [UInt8], _ invite: Invite) throws
        -> SecretBytes
    {
        try SecretBytes(joining: [invite.secret, shared]).key(for: "join request", guestKey + hostKey)
    }

    /// Adds the key in the host's approval, and binds all that the guest asked with.
    static func session(_ shared: SecretBytes, request: SecretBytes, approvalKey: [UInt8], application: [UInt8]) throws
        -> SecretBytes
    {
        try SecretBytes(joining: [request, shared]).key(for: "join session", approvalKey + application)
    }

    /// The guest's first key for rekeying, then the HMAC by which it shows that it holds the session key.
    static func confirmation(of exchangeKey: [UInt8], session: SecretBytes) throws -> [UInt8] {
        try exchangeKey + session.key(for: "join confirmation").tag(for: "join confirmation", exchangeKey)
    }
}

/// What a newcomer starts from: an epoch that begins with its arrival.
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
