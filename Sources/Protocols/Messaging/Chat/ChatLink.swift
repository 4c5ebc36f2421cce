import Primitives

/// The encrypted connection under a chat. It exchanges new keys whenever either side connects, and after the first
/// exchange only with the same person.
struct ChatLink {
    /// The meaning of a frame that was received.
    enum Received {
        case nothing
        case secured(safetyNumber: String)
        case plaintext(Block)
    }

    /// The most key exchanges under way at once. Only the relay, or someone with the invite, can start more.
    private static let exchangeLimit: Int = 8

    let role: Role
    /// The requests that wait to go to the relay. The link's owner takes them out.
    var requests: [RelayRequest] = []
    /// This is set by the first exchange, and no later one changes it.
    private(set) var binding: ChatBinding?
    private let invite: Invite
    private let identity: ExchangeKey
    private var partner: [UInt8]?
    private var exchanges: [PeerID: KeyExchange] = [:]
    private var session: (peer: PeerID, cipher: ChatCipher)?

    init(_ invite: Invite, as role: Role) throws {
        self.invite = invite
        self.role = role
        identity = try ExchangeKey()
    }

    var isSecure: Bool { session != nil }
    var hasMetPartner: Bool { partner != nil }

    mutating func greet(_ peer: PeerID, at now: Moment) throws {
        if exchanges.count >= Self.exchangeLimit,
            let oldest = exchanges.min(by: { $0.value.started < $1.value.started })
        {
            exchanges[oldest.key] = nil
        }
        let exchange = try KeyExchange(identity: identity, at: now)
        exchanges[peer] = exchange
        send(.exchange(exchange.offer), to: peer)
    }

    mutating func forget(_ peer: PeerID) {
        exchanges[peer] = nil
        if session?.peer == peer { session = nil }
    }

    /// Wipes every key of the connection.
    mutating func reset() {
        exchanges = [:]
        session = nil
    }

    /// Ends the exchanges whose time is up. Returns true if that leaves neither keys nor a way to get them.
    mutating func timeOut(at now: Duration) -> Bool {
        guard !exchanges.isEmpty else { return false }
        exchanges = exchanges.filter { now - $0.value.started < KeyExchange.timeout }
        return exchanges.isEmpty && session == nil
    }

    /// Encrypts and queues `plaintext`. Without keys, nothing is sent.
    mutating func seal(_ plaintext: Block) throws {
        guard let peer = session?.peer, let message = try session?.cipher.seal(plaintext) else { return }
        send(.message(message), to: peer)
    }

    /// Throws only for a frame on the secured connection. Other frames come from unknown peers, whose exchanges time
    /// out.
    mutating func receive(_ bytes: [UInt8], from peer: PeerID, json: any JSONCoder, at now: Moment) throws -> Received {
        guard session?.peer == peer else {
            return (try? exchange(ChatFrame(bytes, json: json), with: peer, at: now)) ?? .nothing
        }
        guard case .message(let message) = try ChatFrame(bytes, json: json),
            let plaintext = try session?.cipher.open(message)
        else { throw FrameError.replayed }
        return .plaintext(plaintext)
    }

    /// The host confirms last, so that of two guests with one invite only one believes that it is in.
    private mutating func exchange(_ frame: ChatFrame, with peer: PeerID, at now: Moment) throws -> Received {
        switch frame {
        case .exchange(let offer):
            guard let agreement = try exchanges[peer]?.agree(with: offer, as: role, identity: identity, invite: invite),
                role == .guest, isPartner(agreement)
            else { return .nothing }
            send(try agreement.completion(by: role, timestamp: now.timestamp), to: peer)
            return .nothing
        case .complete(let tag, let timestamp):
            guard let agreement = exchanges[peer]?.agreement, isPartner(agreement),
                try agreement.isConfirmed(by: role.other, tag: tag, timestamp: timestamp)
            else { return .nothing }
            if role == .host { send(try agreement.completion(by: role, timestamp: now.timestamp), to: peer) }
            exchanges[peer] = nil
            (partner, binding) = (agreement.peerIdentity, agreement.binding)
            session = (peer, agreement.cipher)
            return .secured(safetyNumber: agreement.safetyNumber)
        case .message: return .nothing
        }
    }

    private func isPartner(_ agreement: KeyExchange.Agreement) -> Bool {
        partner == nil || partner == agreement.peerIdentity
    }

    private mutating func send(_ frame: ChatFrame, to peer: PeerID) { requests.append(.send(to: peer, frame.encoded)) }
}
