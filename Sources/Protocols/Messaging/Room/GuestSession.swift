import Primitives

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

    /// Whether new posts should wait for this guest. One that is away or silent blocks the room only once its outbox is
    /// full.
    var blocksNewPosts: Bool { !hasLeft && (outbox.isFull || peer != nil && !outbox.isOverdue && outbox.fillsWindow) }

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
            return (message, message.post.isEmpty ? nil : try Post(message.post, byOneOf: [member]))
        }
        guard let (message, post) = opened else { throw FrameError.replayed }
        windows = windows.filter { $0.key >= epoch }
        welcome = nil
        exchangeKey = message.exchangeKey
        if (epoch, frame.header.sequence) >= latest {
            if self.peer != peer { outbox.rewind() }
            (self.peer, latest) = (peer, (epoch, frame.header.sequence))
        }
        // Nobody who sends in an epoch can have read past its end. A guest that said so could pile up windows.
        let lastInEpoch: UInt64 = if let next = windows[epoch &+ 1] { next.start - 1 } else { .max }
        outbox.acknowledge(before: min(message.next, lastInEpoch), at: now)
        if let post, !hasLeft { inbox.insert(post, as: post.number) }
    }
}
