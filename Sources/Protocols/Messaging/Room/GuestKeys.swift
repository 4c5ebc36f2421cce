import Primitives

/// A guest's keys for the epoch that it has read up to. It takes entries in order, so it never needs an older one.
struct GuestKeys {
    let host: Member
    private(set) var epoch: UInt32
    private let id: MemberID
    private var receiving: ReplayWindow
    private var sending: Chain
    private var link: SecretBytes
    /// The key that the host last wrapped to. It goes on doing so until it has heard of `offered`.
    private var accepted: ExchangeKey
    private var offered: ExchangeKey
    private var inbox: Inbox<Entry>
    /// This guest's wrapped key from a rekey that is under way.
    private var pending: WrappedKey?

    init(_ welcome: Welcome, session: SecretBytes, exchangeKey: ExchangeKey, as id: MemberID) throws {
        guard let host = welcome.members.first, welcome.epoch > 0 else { throw FrameError.malformed }
        let (epoch, pairwise) = try welcome.key.unwrap(epoch: welcome.epoch, with: exchangeKey, link: session)
        try self.init(epoch, pairwise, from: welcome.position, host: host, id: id, exchangeKey, ExchangeKey())
    }

    private init(
        _ epoch: Epoch, _ pairwise: SecretBytes, from position: UInt64, host: Member, id: MemberID,
        _ accepted: ExchangeKey, _ offered: ExchangeKey
    ) throws {
        (self.host, self.epoch, self.id, self.accepted, self.offered) = (host, epoch.number, id, accepted, offered)
        receiving = ReplayWindow(try epoch.chain(ofHost: host.id, from: position), width: Epoch.replayWindow)
        sending = try epoch.chain(ofGuest: id, pairwise: pairwise)
        link = try epoch.link()
        inbox = Inbox(from: position)
    }

    /// Any member could make a valid tag, so the window moves only once the host's signature is verified too.
    mutating func receive(_ frame: RoomFrame) throws {
        let header: RoomFrame.Header = frame.header
        guard header.sender == host.id, header.epoch == epoch, inbox.hasRoom(for: header.sequence) else {
            throw FrameError.replayed
        }
        let entry: Entry = try receiving.take(header.sequence) { [host] in
            try Entry(host.verify(frame.open(with: $0), for: "entry", header.encoded))
        }
        inbox.insert(entry, as: header.sequence)
    }

    /// Returns the next entry in the host's order, if it has come. The last entry of a rekey replaces all these keys.
    mutating func pop() throws -> Entry? {
        let entry: Entry? = inbox.pop()
        guard case .key(let key, let recipient, let isLast) = entry else { return entry }
        if recipient == id { pending = key }
        guard isLast else { return entry }
        guard let pending, epoch < .max else { throw FrameError.malformed }
        if pending.memberKey == offered.publicKey { (accepted, offered) = (offered, try ExchangeKey()) }
        let (next, pairwise) = try pending.unwrap(epoch: epoch + 1, with: accepted, link: link)
        self = try GuestKeys(next, pairwise, from: inbox.next, host: host, id: id, accepted, offered)
        return entry
    }

    /// Returns a frame for the host, with or without a signed post.
    mutating func seal(post: Block = []) throws -> [UInt8] {
        let header = RoomFrame.Header(epoch: epoch, sequence: sending.position, sender: id)
        let message = GuestMessage(next: inbox.next, exchangeKey: offered.publicKey, post: post)
        return try RoomFrame(sealing: message.encoded, header, key: sending.next()).encoded
    }
}
