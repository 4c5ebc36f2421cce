import Primitives

/// The host's side of joining. Nobody becomes a member, and no key of the room is given out, before a confirmation.
struct Door {
    /// Someone whom the host has approved, and who has shown that they hold the session key.
    struct Newcomer {
        let member: Member
        let session: SecretBytes
        let exchangeKey: [UInt8]
    }

    /// What a frame calls for.
    enum Visit {
        case answer([UInt8], knocked: Member?)
        case confirmed(Newcomer)
    }

    private struct Candidate {
        let member: Member
        let guestKey: [UInt8]
        let application: [UInt8]
        let requestKey: SecretBytes
        var peer: PeerID
        var lastHeard: Duration
        var approval: (publicKey: [UInt8], session: SecretBytes)?
    }

    private static let candidateLimit: Int = 16
    private static let settledLimit: Int = 1024

    let invite: Invite
    var approvesAll: Bool
    private let key: ExchangeKey
    private var candidates: [Candidate] = []
    /// Who has been let in or turned away, and when. A request of theirs could be replayed for two windows.
    private var settled: [MemberID: (at: Duration, wasDenied: Bool)] = [:]

    init(relay: String, isHighSecurity: Bool, approvesAll: Bool) throws {
        key = try ExchangeKey()
        invite = Invite(.room(hostKey: key.publicKey, isHighSecurity: isHighSecurity), relay: relay)
        self.approvesAll = approvesAll
    }

    /// Those on whom the host has yet to decide.
    var waiting: [Member] { candidates.filter { $0.approval == nil }.map(\.member) }
    /// Whether someone is approved, and has only to confirm.
    var expectsSomeone: Bool { candidates.contains { $0.approval != nil } }

    mutating func receive(_ frame: RoomFrame, from peer: PeerID, members: [Member], at now: Moment) throws -> Visit {
        var (step, content): (JoinStep, Cursor) = try JoinStep.open(frame, invite)
        let id: MemberID = frame.header.sender
        if step == .request { return try request(&content, by: id, from: peer, members: members, at: now) }
        let exchangeKey = [UInt8](revealing: content.remaining.prefix(keySize))
        guard step == .confirmation, let candidate = candidates.first(where: { $0.member.id == id }),
            let session = candidate.approval?.session,
            try JoinKeys.confirmation(of: exchangeKey, session: session).constantTimeEquals(content.rest())
        else { throw FrameError.forged }
        _ = try key.shared(with: exchangeKey)
        guard members.count < Roster.limit else {
            return .answer(try answer(.full, to: id, key: candidate.requestKey), knocked: nil)
        }
        settle(id, wasDenied: false, at: now.uptime)
        return .confirmed(Newcomer(member: candidate.member, session: session, exchangeKey: exchangeKey))
    }

    /// The answer, and where it goes. Nil if no such person waits.
    mutating func decide(on id: MemberID, approving: Bool, at now: Duration) throws -> (frame: [UInt8], peer: PeerID)? {
        guard let index = candidates.firstIndex(where: { $0.member.id == id && $0.approval == nil }) else { return nil }
        let candidate: Candidate = candidates[index]
        guard approving else {
            settle(id, wasDenied: true, at: now)
            return (try answer(.denied, to: id, key: candidate.requestKey), candidate.peer)
        }
        try approve(index)
        return (try answer(to: candidates[index]), candidate.peer)
    }

    /// Someone who was removed still holds the invite. From now on the host is asked about everyone, also about
    /// those who had been approved without that.
    mutating func stopApprovingAll() {
        if approvesAll { candidates = [] }
        approvesAll = false
    }

    /// Turns away all who are not in yet, so that they do not wait for a room that has closed.
    mutating func shut() throws -> [(frame: [UInt8], peer: PeerID)] {
        defer { candidates = [] }
        return try candidates.map { (try answer(.denied, to: $0.member.id, key: $0.requestKey), $0.peer) }
    }

    mutating func expire(at now: Duration) {
        candidates.removeAll { now - $0.lastHeard > .milliseconds(JoinStep.window) }
        settled = settled.filter { now - $0.value.at <= .milliseconds(2 * JoinStep.window + 1000) }
    }

    private mutating func request(
        _ content: inout Cursor, by id: MemberID, from peer: PeerID, members: [Member], at now: Moment
    ) throws -> Visit {
        let guestKey: [UInt8] = try content.bytes(keySize)
        let requestKey: SecretBytes = try JoinKeys.request(
            key.shared(with: guestKey), guestKey: guestKey, hostKey: key.publicKey, invite)
        var fields: Cursor = try JoinStep.request.unbox(&content, key: requestKey)
        let timestamp: UInt64 = try fields.integer()
        let application = [UInt8](revealing: fields.remaining)
        _ = try fields.block(JoinKeys.nonceSize)
        var member = try Member(reading: &fields)
        try fields.finish()
        guard member.id == id, !members.contains(where: { $0.id == id }), settled[id]?.wasDenied != false else {
            throw FrameError.replayed
        }
        let isTimely: Bool = max(timestamp, now.timestamp) - min(timestamp, now.timestamp) <= JoinStep.window
        guard isTimely, settled[id] == nil, members.count < Roster.limit else {
            let verdict: Verdict = !isTimely ? .clocksDiffer : settled[id] == nil ? .full : .denied
            return .answer(try answer(verdict, to: id, key: requestKey), knocked: nil)
        }
        if let index = candidates.firstIndex(where: { $0.member.id == id }) {
            guard candidates[index].guestKey == guestKey else { throw FrameError.forged }
            (candidates[index].peer, candidates[index].lastHeard) = (peer, now.uptime)
            return .answer(try answer(to: candidates[index]), knocked: nil)
        }
        guard candidates.count < Self.candidateLimit, settled.count < Self.settledLimit else {
            throw FrameError.tooFarAhead
        }
        member.name = member.name.distinct(from: (members + candidates.map(\.member)).map(\.name))
        candidates.append(
            Candidate(
                member: member, guestKey: guestKey, application: application, requestKey: requestKey, peer: peer,
                lastHeard: now.uptime))
        if approvesAll { try approve(candidates.count - 1) }
        return .answer(try answer(to: candidates[candidates.count - 1]), knocked: approvesAll ? nil : member)
    }

    private mutating func approve(_ index: Int) throws {
        let (candidate, approvalKey): (Candidate, ExchangeKey) = (candidates[index], try ExchangeKey())
        let session: SecretBytes = try JoinKeys.session(
            approvalKey.shared(with: candidate.guestKey), request: candidate.requestKey,
            approvalKey: approvalKey.publicKey, application: candidate.application)
        candidates[index].approval = (approvalKey.publicKey, session)
    }

    private mutating func settle(_ id: MemberID, wasDenied: Bool, at now: Duration) {
        candidates.removeAll { $0.member.id == id }
        settled[id] = (now, wasDenied)
    }

    private func answer(to candidate: Candidate) throws -> [UInt8] {
        try answer(
            candidate.approval == nil ? .undecided : .approved, candidate.approval?.publicKey ?? [],
            to: candidate.member.id, key: candidate.requestKey)
    }

    private func answer(_ verdict: Verdict, _ rest: [UInt8] = [], to id: MemberID, key: SecretBytes) throws -> [UInt8] {
        try JoinStep.answer.frame(JoinStep.answer.box([verdict.rawValue] + rest, key: key), guest: id, invite)
    }
}
