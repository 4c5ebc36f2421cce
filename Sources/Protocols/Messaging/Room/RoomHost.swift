import Primitives

/// The member who made a room. It alone admits, removes and changes the keys, and the room ends with it.
package final class RoomHost: Room {
    private enum Stage {
        case open
        /// The host has no more posts. Guests may still post until they have read up to this position.
        case closing(UInt64)
        /// The room is closed, and the guests are being told.
        case closed
        case ended
    }

    /// With this many frames in the queue, join requests get no answer. Their senders ask again.
    private static let answerLimit: Int = 512

    private var joinHandler: JoinHandler
    private var sequencer: Sequencer
    private var roster: Roster
    private var actions: [Action<RoomEvent>] = []
    private var stage: Stage = .open
    /// The host's own posts. They wait for their turn, but never for someone who has yet to be approved.
    private var drafts: Drafts = Drafts()
    private var nextNumber: UInt64 = 0
    private var isConnected: Bool = false
    private var lastHeard: Duration = .zero
    /// The member whose post is taken next, as a guest's index or one past the last for the host.
    private var turn: Int = 0
    private var isLeaving: Bool = false
    private var hasLostPosts: Bool = false

    package init(
        relay: String, name: Name, isHighSecurity: Bool, approvesAll: Bool,
        rekeying: RekeyThresholds = RekeyThresholds(), jitter: Jitter = Jitter()
    ) throws {
        joinHandler = try JoinHandler(relay: relay, isHighSecurity: isHighSecurity, approvesAll: approvesAll)
        sequencer = Sequencer(try Signer(name), rekeying: rekeying, jitter: jitter)
        roster = try Roster(of: sequencer.signer.member.id, joinHandler.invite)
        try roster.add(sequencer.signer.member)
    }

    package var invite: Invite { joinHandler.invite }
    package var ownID: MemberID { sequencer.signer.member.id }
    package var members: [Member] { roster.members }
    package var epoch: UInt32 { sequencer.epoch }
    /// The candidates who wait for `decide`.
    package var waiting: [Member] { joinHandler.waiting }
    package var approvesAll: Bool { joinHandler.approvesAll }

    // MARK: From the user

    package var isBacklogged: Bool { drafts.isFull }

    package var isDelivered: Bool { drafts.isEmpty && !hasLostPosts && sequencer.guests.allSatisfy(hasEveryPost) }

    private func hasEveryPost(_ guest: GuestSession) -> Bool { guest.outbox.first >= sequencer.endOfPosts }

    package func say(_ line: Block, at now: Moment) throws {
        guard line.count <= lineLimit else { throw MessagingError.lineTooLong }
        try draft(.line(line))
    }

    package func send(_ file: SharedFile, at now: Moment) throws { try file.posts.forEach(draft) }

    package func rekey(at now: Moment) throws { try draft(.rekey) }

    package func leave(at now: Moment) { isLeaving = true }

    package func hangUp(at now: Moment) { leave(at: now) }

    package func decide(on id: MemberID, approving: Bool, at now: Moment) throws {
        guard let answer = try joinHandler.decide(on: id, approving: approving, at: now.uptime) else { return }
        sequencer.queue.send(answer.frame, to: answer.peer, at: now.uptime)
    }

    /// Removes the guest at once, so that it cannot read the posts that still wait for their turn.
    package func kick(_ id: MemberID, at now: Moment) throws {
        guard isServing, let guest = sequencer.guests.first(where: { $0.member.id == id }) else { return }
        joinHandler.stopApprovingAll()
        try remove(guest, .kicked, at: now.uptime)
    }

    private var isAlone: Bool { sequencer.guests.isEmpty && !joinHandler.expectsSomeone }

    private func draft(_ content: Post.Content) throws {
        guard !isLeaving else { throw MessagingError.tooLate }
        guard !isAlone else { throw MessagingError.emptyRoom }
        drafts.append(content)
    }

    // MARK: From the relay

    package func handle(_ event: RelayEvent, at now: Moment) throws {
        switch event {
        case .welcome(_, let others):
            (isConnected, lastHeard) = (true, now.uptime)
            sequencer.queue.clear()
            for guest in sequencer.sessions {
                if !others.contains(where: { $0 == guest.peer }) { guest.peer = nil }
                guest.outbox.rewind()
            }
        case .arrived: break
        case .left(let peer): for guest in sequencer.sessions where guest.peer == peer { guest.peer = nil }
        case .frame(let peer, let bytes):
            guard let frame = try? RoomFrame(bytes) else { return }
            let guest: GuestSession? = sequencer.sessions.first { $0.member.id == frame.header.sender }
            guard frame.header.epoch > 0 else { return try handleJoin(frame, from: peer, guest, at: now) }
            if (try? guest?.receive(frame, from: peer, at: now.uptime)) != nil { lastHeard = now.uptime }
        }
    }

    package func connectionLost() { isConnected = false }

    private func handleJoin(_ frame: RoomFrame, from peer: PeerID, _ guest: GuestSession?, at now: Moment) throws {
        guard sequencer.queue.count < Self.answerLimit else { return }
        if let guest {
            guard let welcome = guest.welcome, now.uptime - welcome.sent >= .seconds(1),
                (try? JoinStep.open(frame, invite))?.step == .confirmation
            else { return }
            guest.welcome?.sent = now.uptime
            return sequencer.queue.send(welcome.frame, to: peer, at: now.uptime)
        }
        guard roster.mayArrive(frame.header.sender) else { return }
        guard case .open = stage, !sequencer.guests.contains(where: \.outbox.isFull) else { return }
        switch try? joinHandler.receive(frame, from: peer, members: members, at: now) {
        case nil: break
        case .answer(let answer, let newCandidate):
            sequencer.queue.send(answer, to: peer, at: now.uptime)
            if let newCandidate { report(.joinRequested(newCandidate)) }
        case .confirmed(let newcomer):
            try roster.add(newcomer.member)
            try sequencer.admit(newcomer, on: peer, among: members, invite, at: now.uptime)
            lastHeard = now.uptime
            report(.joined(newcomer.member.name))
        }
    }

    // MARK: Time

    package var deadline: Duration? { sequencer.queue.deadline }

    package func advance(to now: Moment) throws -> [Action<RoomEvent>] {
        if case .ended = stage { return [] }
        joinHandler.expire(at: now.uptime)
        try dropUnresponsiveGuests(at: now.uptime)
        if isServing, isConnected {
            while try takePost(at: now.uptime) {}
            try sequencer.rekeyIfDue(at: now.uptime)
            try sequencer.sendHeartbeatIfDue(at: now.uptime)
        }
        if isAlone { discardDrafts() }
        if isConnected, !sequencer.guests.isEmpty, now.uptime - lastHeard >= Timing.silence {
            isConnected = false
            actions.append(.reconnect)
        }
        if isConnected { sequencer.catchUp(at: now.uptime) }
        let requests: [RelayRequest] = sequencer.queue.due(at: now.uptime)
        if isConnected { actions += requests.map(Action.send) }
        try close(at: now.uptime)
        defer { actions = [] }
        return actions
    }

    private var isServing: Bool {
        switch stage {
        case .open, .closing: true
        case .closed, .ended: false
        }
    }

    /// Takes the next post there is, in turns, unless a guest has too much to read.
    private func takePost(at now: Duration) throws -> Bool {
        let guests: [GuestSession] = sequencer.guests
        // With nobody reading, more posts would only fill the host's own connection.
        guard !guests.allSatisfy(\.outbox.fillsWindow), !guests.contains(where: { $0.blocksNewPosts(at: now) }) else {
            return false
        }
        for _ in 0...guests.count {
            turn = (turn + 1) % (guests.count + 1)
            guard let post = try turn < guests.count ? guests[turn].inbox.pop() : popDraft() else { continue }
            // The other guests would blame the host for such a post.
            if turn < guests.count, !roster.isNext(post) {
                try remove(guests[turn], .kicked, at: now)
                return true
            }
            try sequencer.append(.post(post.signed), at: now)
            if let event = try roster.read(post) { report(event) }
            switch post.content {
            case .goodbye where turn < guests.count: try remove(guests[turn], .goodbye, at: now)
            case .rekey: try sequencer.rekey(at: now)
            default: try sequencer.rekeyIfDue(at: now)
            }
            return true
        }
        return false
    }

    private func popDraft() throws -> Post? {
        guard let content = drafts.pop() else { return nil }
        defer { nextNumber += 1 }
        return try Post(content, number: nextNumber, for: roster.audience, by: sequencer.signer)
    }

    /// Discards the host's waiting posts, which were meant for those who have gone and not for whoever comes next.
    private func discardDrafts() {
        guard !drafts.isEmpty else { return }
        (drafts, hasLostPosts) = (Drafts(), true)
        report(.postsDiscarded)
    }

    /// Removes a guest. The entry that announces this is the last one under a key that the guest holds.
    private func remove(_ guest: GuestSession, _ departure: Departure, at now: Duration) throws {
        if isServing { try sequencer.append(.left(guest.member.id, departure), at: now) }
        guest.hasLeft = true
        guest.inbox = Inbox()
        roster.remove(guest.member.id)
        if isServing { try sequencer.rekey(at: now) }
        report(.left(guest.member.name, departure))
    }

    private func dropUnresponsiveGuests(at now: Duration) throws {
        func isLate(_ guest: GuestSession) -> Bool { guest.outbox.hasTimedOut(at: now) }
        for guest in sequencer.guests where isLate(guest) || !isConnected && now - lastHeard >= Timing.timeout * 2 {
            hasLostPosts = hasLostPosts || isLeaving && !hasEveryPost(guest)
            try remove(guest, .lost, at: now)
        }
        let gone: [GuestSession] = sequencer.sessions.filter { $0.hasLeft && !$0.outbox.isEmpty && !isLate($0) }
        sequencer.sessions = gone.suffix(4) + sequencer.guests
    }

    private func close(at now: Duration) throws {
        // Nobody waits for a guest that has gone and missed nothing.
        let guests: [GuestSession] = sequencer.guests.filter { $0.peer != nil || !hasEveryPost($0) }
        if case .open = stage, isLeaving, drafts.isEmpty {
            for answer in try joinHandler.denyAll() { sequencer.queue.send(answer.frame, to: answer.peer, at: now) }
            stage = .closing(sequencer.position)
        }
        if case .closing(let position) = stage, guests.allSatisfy({ $0.outbox.first >= position }) {
            try sequencer.append(.closed, at: now)
            stage = .closed
        }
        guard case .closed = stage, sequencer.queue.count == 0, guests.allSatisfy(\.outbox.isEmpty) else { return }
        actions.append(.end(deliveryError))
        stage = .ended
        sequencer.sessions = []
    }

    private func report(_ event: RoomEvent) { actions.append(.report(event)) }
}

/// The host's state for one guest.
final class GuestSession {
    let member: Member
    /// The connection on which the guest was last heard, or nil while it is away.
    var peer: PeerID?
    /// The entries that the guest has not acknowledged, as they were sealed. Sending one again needs no old key.
    var outbox: Outbox
    /// The guest's posts that wait for their turn.
    var inbox: Inbox<Post> = Inbox()
    /// The frame to repeat until the guest shows that it came, and when it was last sent.
    var welcome: (frame: [UInt8], sent: Duration)?
    /// Whether the guest's membership has ended. It is then owed only the entries up to the one that says so.
    var hasLeft: Bool = false
    private(set) var exchangeKey: [UInt8]
    /// The replay windows of the last epoch that the guest has sent in and of all later ones, each with the position
    /// where its epoch began.
    private var windows: [UInt32: (window: ReplayWindow, start: UInt64)] = [:]
    /// The guest's newest frame. One that comes late may come from a connection that it has given up.
    private var latest: (epoch: UInt32, sequence: UInt64) = (0, 0)

    init(_ newcomer: JoinHandler.Newcomer, peer: PeerID, from position: UInt64) {
        member = newcomer.member
        exchangeKey = newcomer.exchangeKey
        self.peer = peer
        outbox = Outbox(from: position)
    }

    /// Whether new posts should wait for this guest. One that is overdue blocks the room only once its outbox is full.
    /// One that is away may be changing its circuit, where many bytes would get ahead of those that it has missed.
    func blocksNewPosts(at now: Duration) -> Bool {
        let isBehind: Bool = peer == nil ? outbox.fillsWindowSize : outbox.fillsWindow
        return !hasLeft && (outbox.isFull || isBehind && !outbox.isOverdue(at: now))
    }

    func begin(_ epoch: Epoch, pairwise: SecretBytes, at position: UInt64) throws {
        let chain = try epoch.chain(ofGuest: member.id, pairwise: pairwise)
        windows[epoch.number] = (ReplayWindow(chain, width: Epoch.replayWindow), position)
    }

    /// A frame that opens in a new epoch confirms that epoch's key, and the earlier ones are wiped.
    func receive(_ frame: RoomFrame, from peer: PeerID, at now: Duration) throws {
        let epoch: UInt32 = frame.header.epoch
        let opened: (message: GuestMessage, post: Post?)? = try windows[epoch]?.window.take(frame.header.sequence) {
            key in
            let message = try GuestMessage(frame.open(with: key))
            // A key of small order would make the next rekey fail for everyone.
            if message.exchangeKey != exchangeKey { _ = try ExchangeKey().shared(with: message.exchangeKey) }
            return (message, message.post.isEmpty ? nil : try Post(message.post, byOneOf: [member], in: .addressed))
        }
        guard let (message, post) = opened else { throw FrameError.replayed }
        windows = windows.filter { $0.key >= epoch }
        welcome = nil
        exchangeKey = message.exchangeKey
        if (epoch, frame.header.sequence) >= latest {
            if self.peer != peer { outbox.resume(at: now) }
            (self.peer, latest) = (peer, (epoch, frame.header.sequence))
        }
        // Nobody who sends in an epoch can have read past its end. A guest that said so could pile up windows.
        let lastInEpoch: UInt64 = if let next = windows[epoch &+ 1] { next.start - 1 } else { .max }
        outbox.acknowledge(before: min(message.next, lastInEpoch), at: now)
        if let post, !hasLeft { inbox.insert(post, as: post.number) }
    }
}
