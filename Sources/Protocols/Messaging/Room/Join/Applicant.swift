import Primitives

/// A guest's side of joining. It repeats its last frame until the next one comes.
struct Applicant {
    enum Progress {
        case verdict(Verdict)
        case welcome(Welcome, session: SecretBytes, exchangeKey: ExchangeKey)
    }

    static let repetition: Duration = .seconds(5)

    private let invite: Invite
    private let id: MemberID
    /// A nonce, the signing key and the name.
    private let application: [UInt8]
    private let joinKey: ExchangeKey
    private let requestKey: SecretBytes
    private var approval: (session: SecretBytes, exchangeKey: ExchangeKey)?

    init(_ member: Member, _ invite: Invite) throws {
        let joinKey = try ExchangeKey()
        guard case .room(let hostKey, _) = invite.kind, let shared = try? joinKey.shared(with: hostKey) else {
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

    /// Throws for all but the host's next frame to this guest.
    mutating func receive(_ frame: RoomFrame) throws -> Progress {
        guard frame.header.epoch == 0, frame.header.sender == id else { throw FrameError.forged }
        var (step, content): (JoinStep, Cursor) = try JoinStep.open(frame, invite)
        if step == .welcome, let approval {
            content = try step.unbox(&content, key: approval.session)
            return .welcome(try Welcome(&content), session: approval.session, exchangeKey: approval.exchangeKey)
        }
        guard step == .answer else { throw FrameError.replayed }
        content = try step.unbox(&content, key: requestKey)
        guard let verdict = Verdict(rawValue: try content.byte()) else { throw FrameError.malformed }
        guard approval == nil || verdict == .denied || verdict == .full else { throw FrameError.replayed }
        if verdict == .approved {
            let approvalKey: [UInt8] = try content.bytes(keySize)
            let session: SecretBytes = try JoinKeys.session(
                joinKey.shared(with: approvalKey), request: requestKey, approvalKey: approvalKey,
                application: application)
            approval = (session, try ExchangeKey())
        }
        return .verdict(verdict)
    }
}
