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
