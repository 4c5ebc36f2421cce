import Primitives

/// The host changes a room's keys when it has passed on this many posts, or after this many seconds.
package struct RekeyThresholds: Sendable {
    package static let postsRange: ClosedRange<Int> = 1...10_000
    package static let secondsRange: ClosedRange<Int> = 1...Time.secondsPerDay

    let posts: Int
    let seconds: Int

    package init(posts: Int? = nil, seconds: Int? = nil) { (self.posts, self.seconds) = (posts ?? 20, seconds ?? 60) }
}

/// The host's stream of entries: it signs, seals and broadcasts each, keeps it for those who lack it, and changes the
/// keys.
struct Sequencer {
    let signer: Signer
    var queue: JitterQueue
    var sessions: [GuestSession] = []
    private(set) var epoch: UInt32 = 0
    /// A guest that has acknowledged all before this position has every post.
    private(set) var endOfPosts: UInt64 = 0
    private let rekeying: RekeyThresholds
    private var chain: Chain = Chain(Random.secret(keySize))
    private var link: SecretBytes = Random.secret(keySize)
    private var posts: Int = 0
    private var epochBegan: Duration = .zero
    private var nextHeartbeat: Duration = .zero

    init(_ signer: Signer, rekeying: RekeyThresholds, jitter: Jitter) {
        self.signer = signer
        self.rekeying = rekeying
        queue = JitterQueue(jitter)
    }

    /// The sessions of the guests who are still members.
    var guests: [GuestSession] { sessions.filter { !$0.hasLeft } }
    /// The sequence number of the next entry.
    var position: UInt64 { chain.position }

    mutating func append(_ entry: Entry, at now: Duration) throws {
        guard !guests.isEmpty else { return }
        let header = RoomFrame.Header(epoch: epoch, sequence: position, sender: signer.member.id)
        let signed: Block = try signer.sign(entry.encoded, for: "entry", header.encoded)
        let frame: [UInt8] = try RoomFrame(sealing: signed, header, key: chain.next()).encoded
        let kept = Block(frame)
        for guest in guests { guest.outbox.appendBroadcast(kept, at: now) }
        queue.send(frame, to: nil, at: now)
        nextHeartbeat = now + queue.jitter.heartbeat()
        if case .post = entry { (posts, endOfPosts) = (posts + 1, position) }
    }

    mutating func rekeyIfDue(at now: Duration) throws {
        guard !guests.isEmpty, posts >= rekeying.posts || now - epochBegan >= .seconds(rekeying.seconds) else { return }
        try rekey(at: now)
    }

    mutating func sendHeartbeatIfDue(at now: Duration) throws {
        if now >= nextHeartbeat { try append(.heartbeat, at: now) }
    }

    /// Ends the epoch. It waits for nobody: a guest finds its key at the same place in the stream whenever it gets
    /// there.
    @discardableResult
    mutating func rekey(at now: Duration) throws -> (epoch: Epoch, hostKey: ExchangeKey) {
        guard epoch < .max else { throw FrameError.tooFarAhead }
        let next = Epoch(number: epoch + 1, master: Random.secret(keySize))
        let hostKey = try ExchangeKey()
        let start: UInt64 = position + UInt64(guests.count)
        for guest in guests {
            let (key, pairwise) = try WrappedKey.wrap(next, from: hostKey, to: guest.exchangeKey, link: link)
            try append(.key(key, to: guest.member.id, isLast: position + 1 == start), at: now)
            try guest.begin(next, pairwise: pairwise, at: start)
        }
        chain = try next.chain(ofHost: signer.member.id, from: start)
        link = try next.link()
        (epoch, posts, epochBegan) = (next.number, 0, now)
        return (next, hostKey)
    }

    /// Announces the newcomer to the others, and begins an epoch that includes it.
    mutating func admit(
        _ newcomer: JoinHandler.Newcomer, on peer: PeerID, among members: [Member], _ invite: Invite, at now: Duration
    ) throws {
        try append(.joined(newcomer.member), at: now)
        let (epoch, hostKey) = try rekey(at: now)
        let (key, pairwise) = try WrappedKey.wrap(
            epoch, from: hostKey, to: newcomer.exchangeKey, link: newcomer.session)
        let welcome = Welcome(epoch: epoch.number, position: position, key: key, members: members)
        let frame: [UInt8] = try JoinStep.welcome.frame(
            JoinStep.welcome.box(welcome.encoded, key: newcomer.session), guest: newcomer.member.id, invite)
        let guest = GuestSession(newcomer, peer: peer, from: position)
        try guest.begin(epoch, pairwise: pairwise, at: position)
        guest.welcome = (frame, now)
        sessions.append(guest)
        queue.send(frame, to: peer, at: now)
    }

    /// Sends each guest what the broadcasts did not bring it. An entry that several lack is broadcast again, so that it
    /// crosses the host's connection once.
    mutating func catchUp(at now: Duration) {
        var due: [UInt64: (bytes: Block, peer: PeerID?)] = [:]
        for guest in sessions {
            guard let peer = guest.peer else { continue }
            for (number, bytes) in guest.outbox.due(at: now) { due[number] = (bytes, due[number] == nil ? peer : nil) }
        }
        for (_, entry) in due.sorted(by: { $0.key < $1.key }) {
            queue.send([UInt8](revealing: entry.bytes), to: entry.peer, at: now)
        }
    }
}
