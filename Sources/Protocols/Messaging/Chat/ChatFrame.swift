import Primitives

/// What two people in a chat send through the relay, as JSON. None of the three can carry plaintext.
package enum ChatFrame: Equatable {
    package struct Exchange: Equatable {
        /// New for each connection.
        package var publicKey: [UInt8]
        /// The same for the whole chat, and for no other.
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

    package init(_ bytes: [UInt8]) throws(FrameError) {
        let json = try FlatJSON(parsing: bytes)
        switch json["type"] {
        case .string("key_exchange"):
            self = .exchange(
                Exchange(
                    publicKey: try json.bytes("publicKey", count: keySize),
                    identityKey: try json.bytes("identityKey", count: keySize),
                    timestamp: try json.number("timestamp")))
        case .string("key_exchange_complete"):
            self = .complete(tag: try json.bytes("mac", count: keySize), timestamp: try json.number("timestamp"))
        case nil:
            guard try json.number("v") == Self.version else { throw .malformed }
            self = .message(
                Message(
                    counter: try json.number("c"), nonce: try json.bytes("n", count: AEAD.Mode.gcm.nonceSize),
                    sealed: try json.bytes("d") + json.bytes("t", count: AEAD.tagSize)))
        default: throw .malformed
        }
    }

    package var encoded: [UInt8] {
        switch self {
        case .exchange(let exchange):
            FlatJSON([
                "type": .string("key_exchange"), "publicKey": .bytes(exchange.publicKey),
                "identityKey": .bytes(exchange.identityKey), "timestamp": .number(exchange.timestamp),
            ]).encoded
        case .complete(let tag, let timestamp):
            FlatJSON(["type": .string("key_exchange_complete"), "mac": .bytes(tag), "timestamp": .number(timestamp)])
                .encoded
        case .message(let message):
            FlatJSON([
                "v": .number(UInt64(Self.version)), "c": .number(message.counter), "n": .bytes(message.nonce),
                "d": .bytes(message.sealed.dropLast(AEAD.tagSize)), "t": .bytes(message.sealed.suffix(AEAD.tagSize)),
            ]).encoded
        }
    }
}
