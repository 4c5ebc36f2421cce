import Primitives

/// The member who made a room. It alone admits, removes and changes the keys, and the room ends with it.
package final class RoomHost: Room {
    private enum Stage {
        case open
        /// The host has said all. Guests may still post until they have read up to this position.
        case closing(UInt64)
        /// The room is closed, and the guests are being told.
        case closed
        case ended
    }

    /// Past this many frames in the queue, those who knock get no answer. They ask again.
    private static let answerLimit: Int = 512

    private var door: Door
    private var sequencer: Sequencer
    private var roster: Roster = Roster()
    private var actions: [Action<RoomEvent>] = []
    private var stage: Stage = .open
    /// The host's own posts. They wait for their turn, but never for someone who has yet to be approved.
    private var drafts: [Post] = []
    private var draftBytes: Int = 0
    private var nextNumber: UInt64 = 0
    private var isConnected: Bool = false
    private var lastHeard: Duration = .zero
    /// Whose post is taken next: a guest's place, or one past the last for the host.
    private var turn: Int = 0
    private var isLeaving: Bool = false
    private var hasLostPosts: Bool = false

    package init(relay: String, name: Name, isHighSecurity: Bool, approvesAll: Bool, jitter: Jitter = Jitter()) throws {
        door = try Door(relay: relay, isHighSecurity: isHighSecurity, approvesAll: approvesAll)
        sequencer = Sequencer(try Signer(name), jitter: jitter)
        try roster.add(sequencer.signer.member)
    }

    package var invite: Invite { door.invite }
    package var ownID: MemberID { sequencer.signer.member.id }
    package var members: [Member] { roster.members }
    package var epoch: UInt32 { sequencer.epoch }
    /// Those who wait for `decide`.
    package var waiting: [Member] { door.waiting }
    package var approvesAll: Bool { door.approvesAll }

    // MARK: From the user

    package var isBacklogged: Bool { draftBytes >= 8 << 20 || drafts.count >= 2048 }

    package var isDelivered: Bool { drafts.isEmpty && !hasLostPosts && sequencer.guests.allSatisfy(hasEveryPost) }

    private func hasEveryPost(_ seat: Seat) -> Bool { seat.outbox.first >= sequencer.endOfPosts }

    package func say(_ line: Block, at now: Moment) throws {
        guard line.count <= lineLimit else { throw MessagingError.lineTooLong }
        try draft(.line(line))
    }

    package func send(_ file: SharedFile, at now: Moment) throws { try file.posts.forEach(draft) }

    package func rekey(at now: Moment) throws { try draft(.rekey) }

    package func leave(at now: Moment) { isLeaving = true }

    package func hangUp(at now: Moment) { leave(at: now) }

    package func decide(on id: MemberID, approving: Bool, at now: Moment) throws {
        guard let answer = try door.decide(on: id, approving: approving, at: now.uptime) else { return }
        sequencer.queue.send(answer.frame, to: answer.peer, at: now.uptime)
    }

    /// At once: what still waits for its turn is not for them.
    package func kick(_ id: MemberID, at now: Moment) throws {
        guard isServing, let seat = sequencer.guests.first(where: { $0.member.id == id }) else { return }
        door.stopApprovingAll()
        try remove(seat, .kicked, at: now.uptime)
    }

    private var isAlone: Bool { sequencer.guests.isEmpty && !door.expectsSomeone }

    private func draft(_ content: Post.Content) throws {
        guard !isLeaving else { throw MessagingError.tooLate }
        guard !isAlone else { throw MessagingError.emptyRoom }
        let post = try Post(content, number: nextNumber, by: sequencer.signer)
        drafts.append(post)
        draftBytes += post.signed.count
        nextNumber += 1
    }

    // MARK: From the relay

    package func handle(_ event: RelayEvent, at now: Moment) throws {
        switch event {
        case .welcome(_, let others):
            (isConnected, lastHeard) = (true, now.uptime)
            sequencer.queue.clear()
            for seat in sequencer.seats {
                if !others.contains(where: { $0 == seat.peer }) { seat.peer = nil }
                seat.outbox.rewind()
            }
        case .arrived: break
        case .left(let peer): for seat in sequencer.seats where seat.peer == peer { seat.peer = nil }
        case .frame(let peer, let bytes):
            guard let frame = try? RoomFrame(bytes) else { return }
            let seat: Seat? = sequencer.seats.first { $0.member.id == frame.header.sender }
            guard frame.header.epoch > 0 else { return try answerDoor(frame, from: peer, seat, at: now) }
            if (try? seat?.receive(frame, from: peer, at: now.uptime)) != nil { lastHeard = now.uptime }
        }
    }

    package func connectionLost() { isConnected = false }

    private func answerDoor(_ frame: RoomFrame, from peer: PeerID, _ seat: Seat?, at now: Moment) throws {
        guard sequencer.queue.count < Self.answerLimit else { return }
        if let seat {
            guard let welcome = seat.welcome, now.uptime - welcome.sent >= .seconds(1),
                (try? JoinStep.open(frame, invite))?.step == .confirmation
            else { return }
            seat.welcome?.sent = now.uptime
            return sequencer.queue.send(welcome.frame, to: peer, at: now.uptime)
        }
        guard case .open = stage, !sequencer.guests.contains(where: \.outbox.isFull) else { return }
        switch try? door.receive(frame, from: peer, members: members, at: now) {
        case nil: break
        case .answer(let answer, let knocked):
            sequencer.queue.send(answer, to: peer, at: now.uptime)
            if let knocked { report(.knocked(knocked)) }
        case .confirmed(let newcomer):
            try roster.add(newcomer.member)
            try sequencer.seat(newcomer, on: peer, among: members, invite, at: now.uptime)
            lastHeard = now.uptime
            report(.joined(newcomer.member.name))
        }
    }

    // MARK: Time

    package var deadline: Duration? { sequencer.queue.deadline }

    package func advance(to now: Moment) throws -> [Action<RoomEvent>] {
        if case .ended = stage { return [] }
        door.expire(at: now.uptime)
        try dropStragglers(at: now.uptime)
        if isServing, isConnected {
            while try takePost(at: now.uptime) {}
            try sequencer.rekeyIfDue(at: now.uptime)
            try sequencer.beatIfDue(at: now.uptime)
        }
        if isAlone { forgetDrafts() }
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
        let guests: [Seat] = sequencer.guests
        guard !guests.isEmpty, !guests.contains(where: \.holdsBack) else { return false }
        for _ in 0...guests.count {
            turn = (turn + 1) % (guests.count + 1)
            guard let post = turn < guests.count ? guests[turn].inbox.pop() : popDraft() else { continue }
            try sequencer.append(.post(post.signed), at: now)
            if let event = try roster.read(post, as: ownID) { report(event) }
            switch post.content {
            case .goodbye where turn < guests.count: try remove(guests[turn], .goodbye, at: now)
            case .rekey: try sequencer.rekey(at: now)
            default: try sequencer.rekeyIfDue(at: now)
            }
            return true
        }
        return false
    }

    private func popDraft() -> Post? {
        guard let post = drafts.first else { return nil }
        draftBytes -= post.signed.count
        return drafts.removeFirst()
    }

    /// They were meant for those who have gone, and not for whoever comes next.
    private func forgetDrafts() {
        guard let first = drafts.first else { return }
        (drafts, draftBytes, nextNumber, hasLostPosts) = ([], 0, first.number, true)
        report(.unheard)
    }

    /// The entry that says so is the last under a key that they hold.
    private func remove(_ seat: Seat, _ departure: Departure, at now: Duration) throws {
        if isServing { try sequencer.append(.left(seat.member.id, departure), at: now) }
        seat.hasLeft = true
        seat.inbox = Inbox()
        roster.remove(seat.member.id)
        if isServing { try sequencer.rekey(at: now) }
        report(.left(seat.member.name, departure))
    }

    private func dropStragglers(at now: Duration) throws {
        func isLate(_ seat: Seat) -> Bool { seat.outbox.oldest.map { now - $0 >= Timing.patience } ?? false }
        for seat in sequencer.guests where isLate(seat) || !isConnected && now - lastHeard >= Timing.patience * 2 {
            hasLostPosts = hasLostPosts || isLeaving && !hasEveryPost(seat)
            try remove(seat, .lost, at: now)
        }
        let gone: [Seat] = sequencer.seats.filter { $0.hasLeft && !$0.outbox.isEmpty && !isLate($0) }
        sequencer.seats = gone.suffix(4) + sequencer.guests
    }

    private func close(at now: Duration) throws {
        // Nobody waits for a guest that has gone and missed nothing.
        let guests: [Seat] = sequencer.guests.filter { $0.peer != nil || !hasEveryPost($0) }
        if case .open = stage, isLeaving, drafts.isEmpty {
            for answer in try door.shut() { sequencer.queue.send(answer.frame, to: answer.peer, at: now) }
            stage = .closing(sequencer.position)
        }
        if case .closing(let position) = stage, guests.allSatisfy({ $0.outbox.first >= position }) {
            try sequencer.append(.closed, at: now)
            stage = .closed
        }
        guard case .closed = stage, sequencer.queue.count == 0, guests.allSatisfy(\.outbox.isEmpty) else { return }
        actions.append(.end(isDelivered ? nil : .undelivered))
        stage = .ended
        sequencer.seats = []
    }

    private func report(_ event: RoomEvent) { actions.append(.report(event)) }
}
