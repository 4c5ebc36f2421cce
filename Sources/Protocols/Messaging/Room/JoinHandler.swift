import Primitives

/// The host's side of the join handshake. Nobody becomes a member or gets a key of the room before confirming.
struct JoinHandler {
    /// Someone whom the host has approved, and who has shown that they hold the session key.
    struct Newcomer {
        let member: Member
        let session: SecretBytes
        let exchangeKey: [UInt8]
    }

    /// The result of a join frame.
    enum Outcome {
        case answer([UInt8], newCandidate: Member? = nil)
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
    private static let decidedLimit: Int = 1024

    let invite: Invite
    private(set) var approvesAll: Bool
    private let key: ExchangeKey
    private var candidates: [Candidate] = []
    /// The guests who have been admitted or denied, and when. Their requests could be replayed for two clock
    /// tolerances.
    private var decided: [MemberID: (at: Duration, wasDenied: Bool)] = [:]

    init(relay: String, isHighSecurity: Bool, approvesAll: Bool) throws {
        key = try ExchangeKey()
        invite = Invite(
            .room(hostKey: key.publicKey, isHighSecurity: isHighSecurity, version: .addressed), relay: relay)
        self.approvesAll = approvesAll
    }

    /// The candidates on whom the host has yet to decide.
    var waiting: [Member] { candidates.filter { $0.approval == nil }.map(\.member) }
    /// Whether someone is approved, and has only to confirm.
    var expectsSomeone: Bool { candidates.contains { $0.approval != nil } }

    mutating func receive(_ frame: RoomFrame, from peer: PeerID, members: [Member], at now: Moment) throws -> Outcome {
        var (step, content): (JoinStep, Cursor) = try JoinStep.open(frame, invite)
        let id: MemberID = frame.header.sender
        if step == .request { return try request(&content, by: id, from: peer, members: members, at: now) }
        let exchangeKey = [UInt8](revealing: content.remaining.prefix(keySize))
        guard step == .confirmation, let candidate = candidates.first(where: { $0.member.id == id }),
            let session = candidate.approval?.session,
            try JoinKeys.confirmation(of: exchangeKey, session: session).constantTimeEquals(content.rest())
        else { throw FrameError.forged }
        // This refuses a key of small order, which would make the next rekey fail.
        _ = try key.shared(with: exchangeKey)
        guard members.count < Roster.limit else { return .answer(try answer(.full, to: id, key: candidate.requestKey)) }
        recordDecision(id, wasDenied: false, at: now.uptime)
        return .confirmed(Newcomer(member: candidate.member, session: session, exchangeKey: exchangeKey))
    }

    /// Returns the answer and its recipient, or nil if no such candidate is waiting.
    mutating func decide(on id: MemberID, approving: Bool, at now: Duration) throws -> (frame: [UInt8], peer: PeerID)? {
        guard let index = candidates.firstIndex(where: { $0.member.id == id && $0.approval == nil }) else { return nil }
        let candidate: Candidate = candidates[index]
        guard approving else {
            recordDecision(id, wasDenied: true, at: now)
            return (try answer(.denied, to: id, key: candidate.requestKey), candidate.peer)
        }
        try approve(index)
        return (try answer(to: candidates[index]), candidate.peer)
    }

    /// Makes every request need the host's decision, because someone who was removed still holds the invite. Candidates
    /// who were approved automatically must ask again.
    mutating func stopApprovingAll() {
        if approvesAll { candidates = [] }
        approvesAll = false
    }

    /// Denies all candidates, so that they do not wait for a room that has closed.
    mutating func denyAll() throws -> [(frame: [UInt8], peer: PeerID)] {
        defer { candidates = [] }
        return try candidates.map { (try answer(.denied, to: $0.member.id, key: $0.requestKey), $0.peer) }
    }

    mutating func expire(at now: Duration) {
        candidates.removeAll { now - $0.lastHeard > .milliseconds(JoinStep.clockTolerance) }
        decided = decided.filter { now - $0.value.at <= .milliseconds(2 * JoinStep.clockTolerance + 1000) }
    }

    private mutating func request(
        _ content: inout Cursor, by id: MemberID, from peer: PeerID, members: [Member], at now: Moment
    ) throws -> Outcome {
        let guestKey: [UInt8] = try content.bytes(keySize)
        let requestKey: SecretBytes = try JoinKeys.request(
            key.shared(with: guestKey), guestKey: guestKey, hostKey: key.publicKey, invite)
        var fields: Cursor = try JoinStep.request.unbox(&content, key: requestKey)
        let timestamp: UInt64 = try fields.integer()
        let application = [UInt8](revealing: fields.remaining)
        _ = try fields.block(JoinKeys.nonceSize)
        var member = try Member(reading: &fields)
        try fields.finish()
        let wasAdmitted: Bool = members.contains { $0.id == id } || decided[id]?.wasDenied == false
        guard member.id == id, !wasAdmitted else { throw FrameError.replayed }
        if let refusal = refusal(of: id, sentAt: timestamp, members: members, at: now) {
            return .answer(try answer(refusal, to: id, key: requestKey))
        }
        if let index = candidates.firstIndex(where: { $0.member.id == id }) {
            guard candidates[index].guestKey == guestKey else { throw FrameError.forged }
            (candidates[index].peer, candidates[index].lastHeard) = (peer, now.uptime)
            return .answer(try answer(to: candidates[index]))
        }
        guard candidates.count < Self.candidateLimit, decided.count < Self.decidedLimit else {
            throw FrameError.tooFarAhead
        }
        member.name = member.name.distinct(from: (members + candidates.map(\.member)).map(\.name))
        candidates.append(
            Candidate(
                member: member, guestKey: guestKey, application: application, requestKey: requestKey, peer: peer,
                lastHeard: now.uptime))
        if approvesAll { try approve(candidates.count - 1) }
        return .answer(try answer(to: candidates[candidates.count - 1]), newCandidate: approvesAll ? nil : member)
    }

    /// Returns the reason to refuse a request without asking the host, if there is one.
    private func refusal(of id: MemberID, sentAt timestamp: UInt64, members: [Member], at now: Moment) -> JoinDecision?
    {
        let skew: UInt64 = max(timestamp, now.timestamp) - min(timestamp, now.timestamp)
        if skew > JoinStep.clockTolerance { return .clocksDiffer }
        if decided[id] != nil { return .denied }
        return members.count < Roster.limit ? nil : .full
    }

    private mutating func approve(_ index: Int) throws {
        let (candidate, approvalKey) = (candidates[index], try ExchangeKey())
        let session: SecretBytes = try JoinKeys.session(
            approvalKey.shared(with: candidate.guestKey), request: candidate.requestKey,
            approvalKey: approvalKey.publicKey, application: candidate.application)
        candidates[index].approval = (approvalKey.publicKey, session)
    }

    private mutating func recordDecision(_ id: MemberID, wasDenied: Bool, at now: Duration) {
        candidates.removeAll { $0.member.id == id }
        decided[id] = (now, wasDenied)
    }

    private func answer(to candidate: Candidate) throws -> [UInt8] {
        try answer(
            candidate.approval == nil ? .undecided : .approved, candidate.approval?.publicKey ?? [],
            to: candidate.member.id, key: candidate.requestKey)
    }

    private func answer(_ decision: JoinDecision, _ rest: [UInt8] = [], to id: MemberID, key: SecretBytes) throws
        -> [UInt8]
    {
        try JoinStep.answer.frame(JoinStep.answer.box([decision.rawValue] + rest, key: key), guest: id, invite)
    }
}
