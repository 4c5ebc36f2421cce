import Primitives

/// The time between two changes of key. Its master key is held only until the chains have been derived from it.
struct Epoch {
    /// The number of frames that a replay window looks back.
    static let replayWindow: UInt64 = 64

    let number: UInt32
    let master: SecretBytes

    /// Returns the chain of the host's broadcasts, whose sequence goes on from the last epoch's.
    func chain(ofHost host: MemberID, from position: UInt64) throws -> Chain {
        Chain(try master.key(for: "room chain", number.bigEndianBytes(4) + host.bytes), from: position)
    }

    /// Returns the chain of one guest's frames. It includes `pairwise`, so no other guest can read or forge them.
    func chain(ofGuest guest: MemberID, pairwise: SecretBytes) throws -> Chain {
        Chain(
            try SecretBytes(joining: [master, pairwise]).key(for: "room chain", number.bigEndianBytes(4) + guest.bytes))
    }

    /// Returns the secret that binds the next master key to this one, without revealing this one.
    func link() throws -> SecretBytes { try master.key(for: "room link") }
}

/// A master key, encrypted to one member's X25519 key from a new one of the host's.
package struct WrappedKey {
    /// The nonce can be fixed, because a wrapping key is used once.
    private static let nonce: [UInt8] = [UInt8](repeating: 0, count: ChaCha20Poly1305.nonceSize)

    let hostKey: [UInt8]
    let memberKey: [UInt8]
    private let sealed: [UInt8]

    /// Wraps the epoch's master key. It also returns the secret that only the host and this member share in that epoch.
    static func wrap(_ epoch: Epoch, from host: ExchangeKey, to memberKey: [UInt8], link: SecretBytes) throws
        -> (key: WrappedKey, pairwise: SecretBytes)
    {
        let context: [UInt8] = epoch.number.bigEndianBytes(4) + host.publicKey + memberKey
        let (cipher, pairwise) = try keys(from: host.shared(with: memberKey), link, context)
        let sealed: [UInt8] = cipher.seal(epoch.master, nonce: nonce, associatedData: context)
        return (WrappedKey(hostKey: host.publicKey, memberKey: memberKey, sealed: sealed), pairwise)
    }

    func unwrap(epoch number: UInt32, with member: ExchangeKey, link: SecretBytes) throws
        -> (epoch: Epoch, pairwise: SecretBytes)
    {
        let context: [UInt8] = number.bigEndianBytes(4) + hostKey + memberKey
        let (cipher, pairwise) = try Self.keys(from: member.shared(with: hostKey), link, context)
        let master: SecretBytes = try cipher.openSecret(sealed, nonce: Self.nonce, associatedData: context)
        return (Epoch(number: number, master: master), pairwise)
    }

    var encoded: [UInt8] { hostKey + memberKey + sealed }

    private static func keys(from shared: SecretBytes, _ link: SecretBytes, _ context: [UInt8]) throws
        -> (ChaCha20Poly1305, SecretBytes)
    {
        let secret = SecretBytes(joining: [link, shared])
        return (
            try ChaCha20Poly1305(key: secret.key(for: "room wrap", context)), try secret.key(for: "room pair", context)
        )
    }
}

extension WrappedKey {
    init(_ cursor: inout Cursor) throws {
        self.init(
            hostKey: try cursor.bytes(keySize), memberKey: try cursor.bytes(keySize),
            sealed: try cursor.bytes(keySize + ChaCha20Poly1305.tagSize))
    }
}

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
