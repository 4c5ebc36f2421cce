import Primitives

/// A frame that two people in a chat send through the relay, as JSON. No kind of frame can carry plaintext.
package enum ChatFrame: Equatable {
    package struct Exchange: Equatable {
        /// The ephemeral key, which is new for each connection.
        package var publicKey: [UInt8]
        /// The key that a side uses throughout this chat, and in no other.
        package var identityKey: [UInt8]
        package var timestamp: UInt64
    }

    package struct Message: Equatable {
        package var counter: UInt64
        package var nonce: [UInt8]
        /// The ciphertext, then the tag.
        package var sealed: [UInt8]
    }

    case exchange(Exchange)
    case complete(tag: [UInt8], timestamp: UInt64)
    case message(Message)

    static let version: UInt8 = 1

    /// The members that any kind of frame may have. Bytes are in base64.
    private struct Members: Decodable {
        let type: String?
        let publicKey: String?
        let identityKey: String?
        let mac: String?
        let timestamp: UInt64?
        let v: UInt64?
        let c: UInt64?
        let n: String?
        let d: String?
        let t: String?
    }

    package init(_ bytes: [UInt8], json: any JSONCoder) throws(FrameError) {
        // Frames are plain ASCII. Other text would be normalized when it is compared, which a relay could make slow.
        guard bytes.allSatisfy({ $0 < 0x80 && $0 != UInt8(ascii: "\\") }) else { throw .malformed }
        guard let members = try? json.decode(Members.self, from: bytes) else { throw .malformed }
        switch (members.type, members.timestamp) {
        case ("key_exchange"?, let timestamp?):
            self = .exchange(
                Exchange(
                    publicKey: try Self.decode(members.publicKey, size: keySize),
                    identityKey: try Self.decode(members.identityKey, size: keySize), timestamp: timestamp))
        case ("key_exchange_complete"?, let timestamp?):
            self = .complete(tag: try Self.decode(members.mac, size: keySize), timestamp: timestamp)
        case (nil, _):
            guard members.v == UInt64(Self.version), let counter = members.c else { throw .malformed }
            let nonce: [UInt8] = try Self.decode(members.n, size: AEAD.Mode.gcm.nonceSize)
            let sealed: [UInt8] = try Self.decode(members.d) + Self.decode(members.t, size: AEAD.tagSize)
            self = .message(Message(counter: counter, nonce: nonce, sealed: sealed))
        default: throw .malformed
        }
    }

    private static func decode(_ member: String?, size: Int? = nil) throws(FrameError) -> [UInt8] {
        guard let member, let bytes = Base64.standard.decode(member) else { throw .malformed }
        if let size, bytes.count != size { throw .malformed }
        return bytes
    }

    /// The members are written in a fixed order. No value needs escaping, since each is a number or base64.
    package var encoded: [UInt8] {
        func quoted(_ bytes: some ByteString) -> String { "\"\(Base64.standard.encode(bytes))\"" }
        let members: KeyValuePairs<String, String> =
            switch self {
            case .exchange(let exchange):
                [
                    "type": #""key_exchange""#, "publicKey": quoted(exchange.publicKey),
                    "identityKey": quoted(exchange.identityKey), "timestamp": "\(exchange.timestamp)",
                ]
            case .complete(let tag, let timestamp):
                ["type": #""key_exchange_complete""#, "mac": quoted(tag), "timestamp": "\(timestamp)"]
            case .message(let message):
                [
                    "v": "\(Self.version)", "c": "\(message.counter)", "n": quoted(message.nonce),
                    "d": quoted(message.sealed.dropLast(AEAD.tagSize)),
                    "t": quoted(message.sealed.suffix(AEAD.tagSize)),
                ]
            }
        return Array("{\(members.map { "\"\($0)\":\($1)" }.joined(separator: ","))}".utf8)
    }
}

/// An item that one side of a chat sends the other. Items arrive once and in order.
package enum ChatItem {
    case name(Name)
    /// The sender wants lines to be kept for this many seconds, or not at all if it is nil.
    case retentionRequest(Int?)
    /// A line carries the lifetime that was agreed when it was sent.
    case line(Block, sent: Time, lifetime: Int?)
    case goodbye
    /// The sender's OpenPGP signature over its statement, or no bytes if it could not make one.
    case proof(Block)
    /// The sender does not accept the other side's proof.
    case refusal

    package init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        switch try cursor.byte() {
        case 1: self = .name(try Name(reading: &cursor))
        case 2: self = .retentionRequest(try Self.lifetime(&cursor))
        case 3:
            let sent = Time(seconds: Int(clamping: try cursor.integer(UInt64.self)))
            let lifetime: Int? = try Self.lifetime(&cursor)
            self = .line(try cursor.line(), sent: sent, lifetime: lifetime)
        case 4: self = .goodbye
        case 5: self = .proof(try cursor.line())
        case 6: self = .refusal
        default: throw FrameError.malformed
        }
        try cursor.finish()
    }

    package var encoded: Block {
        switch self {
        case .name(let name): return Block([1] + name.encoded)
        case .retentionRequest(let lifetime): return Block([2] + (lifetime ?? 0).bigEndianBytes(4))
        case .line(let text, let sent, let lifetime):
            let fields: [UInt8] = max(0, sent.seconds).bigEndianBytes(8) + (lifetime ?? 0).bigEndianBytes(4)
            return Block(joining: [[3] + fields, text])
        case .goodbye: return [4]
        case .proof(let signature): return Block(joining: [[5] as [UInt8], signature])
        case .refusal: return [6]
        }
    }

    private static func lifetime(_ cursor: inout Cursor) throws -> Int? {
        let seconds: Int = try cursor.length(width: 4)
        guard seconds == 0 || RetentionAgreement.lifetimes.contains(seconds) else { throw FrameError.malformed }
        return seconds == 0 ? nil : seconds
    }
}

/// The number of seconds for which each side of a chat wants lines to be kept. Lines are kept only while the two
/// requests are equal.
package struct RetentionAgreement: Equatable, Sendable {
    /// The lifetimes on offer: an hour, six hours, a day, a week and thirty days.
    package static let lifetimes: [Int] = [3600, 21_600, 86_400, 604_800, 2_592_000]

    package private(set) var mine: Int?
    package private(set) var theirs: Int?
    /// The lifetime that was agreed before this side asked for another. Lines sent under it may still be in flight.
    private var former: Int?

    init(mine: Int?) { self.mine = mine }

    package var agreed: Int? { mine == theirs ? mine : nil }

    mutating func setMine(_ lifetime: Int?) {
        former = lifetime == nil ? nil : agreed ?? former
        mine = lifetime
    }

    mutating func setTheirs(_ lifetime: Int?) {
        former = nil
        theirs = lifetime
    }

    /// Returns when a line from the other side expires. Whatever the sender claims, that is nil unless this side has
    /// agreed to the lifetime. The sender's clock is believed only as far as a delay could explain it.
    func expiry(ofLineSent sent: Time, lifetime: Int?, at now: Time) -> Time? {
        let permitted: Int? = agreed ?? former
        guard let lifetime, lifetime == permitted else { return nil }
        let earliest: Time = now + -Int(Timing.timeout.components.seconds)
        return min(max(sent, earliest), now) + lifetime
    }
}
