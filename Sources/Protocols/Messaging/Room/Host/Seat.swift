import Primitives

/// What the host holds for one guest.
final class Seat {
    let member: Member
    /// The connection on which the guest was last heard. Nil while it is away.
    var peer: PeerID?
    /// The entries that the guest has not acknowledged, as they were sealed. Sending one again needs no old key.
    var outbox: Outbox
    /// Posts that wait for their turn.
    var inbox: Inbox<Post> = Inbox()
    /// The frame to repeat until the guest shows that it came, and when it was last sent.
    var welcome: (frame: [UInt8], sent: Duration)?
    /// The guest is no member any more. It is only owed the entries up to the one that says so.
    var hasLeft: Bool = false
    private(set) var exchangeKey: [UInt8]
    /// For the last epoch that the guest has sent in and all later ones, each with the position where it began.
    private var windows: [UInt32: (window: ReplayWindow, start: UInt64)] = [:]
    /// The guest's newest frame. One that comes late may come from a connection that it has given up.
    private var latest: (epoch: UInt32, sequence: UInt64) = (0, 0)

    init(_ newcomer: Door.Newcomer, peer: PeerID, from position: UInt64) {
        member = newcomer.member
        exchangeKey = newcomer.exchangeKey
        self.peer = peer
        outbox = Outbox(from: position)
    }

    /// Whether new posts should wait for this guest. One that is away or silent holds the room up only once so much
    /// has gathered for it that no more may.
    var holdsBack: Bool { !hasLeft && (outbox.isFull || peer != nil && !outbox.isOverdue && outbox.fillsWindow) }

    func begin(_ epoch: Epoch, pairwise: SecretBytes, at position: UInt64) throws {
        let chain: Chain = try epoch.chain(ofGuest: member.id, pairwise: pairwise)
        windows[epoch.number] = (ReplayWindow(chain, width: Epoch.replayWindow), position)
    }

    /// A frame that opens in a new epoch confirms that epoch's key, and the earlier ones are wiped.
    func receive(_ frame: RoomFrame, from peer: PeerID, at now: Duration) throws {
        let epoch: UInt32 = frame.header.epoch
        let opened: (reply: Reply, post: Post?)? = try windows[epoch]?.window.take(frame.header.sequence) { key in
            let reply = try Reply(frame.open(with: key))
            // A key of small order would make the next rekey fail for everyone.
            if reply.exchangeKey != exchangeKey { _ = try ExchangeKey().shared(with: reply.exchangeKey) }
            return (reply, reply.post.isEmpty ? nil : try Post(reply.post, byOneOf: [member]))
        }
        guard let (reply, post) = opened else { throw FrameError.replayed }
        windows = windows.filter { $0.key >= epoch }
        welcome = nil
        exchangeKey = reply.exchangeKey
        if (epoch, frame.header.sequence) >= latest {
            if self.peer != peer { outbox.rewind() }
            (self.peer, latest) = (peer, (epoch, frame.header.sequence))
        }
        // Nobody who sends in an epoch can have read past its end. A guest that said so could pile up windows.
        outbox.acknowledge(before: min(reply.next, windows[epoch &+ 1].map { $0.start - 1 } ?? .max), at: now)
        if let post, !hasLeft { inbox.insert(post, as: post.number) }
    }
}
