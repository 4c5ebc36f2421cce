import Primitives

/// The size of every key in both protocols, public or secret.
let keySize: Int = 32

/// Returns the domain separator that keeps keys, digests and tags of different purposes apart. No label is a prefix of
/// another.
private func label(_ purpose: String) -> [UInt8] { Array("cypher \(purpose) v1".utf8) + [0] }

extension SecretBytes {
    /// Derives a key with HKDF-SHA256 and no salt.
    func key(for purpose: String, _ context: [UInt8] = []) throws -> SecretBytes {
        try HKDF.derive(from: self, info: label(purpose) + context, count: keySize)
    }

    /// Returns the HMAC-SHA256 of `message`.
    func tag(for purpose: String, _ message: [UInt8]) throws -> [UInt8] {
        try Hash(hmac: .sha256, key: self).update(label(purpose) + message).digest()
    }
}

/// Returns the SHA-256 digest of `parts`.
func digest(for purpose: String, _ parts: any ByteString...) throws -> [UInt8] {
    let hash = try Hash(.sha256).update(label(purpose))
    for part in parts { hash.update(part) }
    return hash.digest()
}

/// A new X25519 key.
struct ExchangeKey {
    let publicKey: [UInt8]
    private let secret: SecretBytes = MontgomeryCurve.x25519.generateSecretKey()

    init() throws { publicKey = try MontgomeryCurve.x25519.publicKey(secretKey: secret) }

    /// Returns the shared secret, and throws if `other` has small order.
    func shared(with other: [UInt8]) throws -> SecretBytes {
        try MontgomeryCurve.x25519.sharedSecret(secretKey: secret, publicKey: other)
    }
}

extension Cursor {
    /// Throws if any bytes follow the last field.
    func finish() throws(FrameError) { guard isAtEnd else { throw .malformed } }

    /// Reads all remaining bytes as a line, and throws if that is too long.
    mutating func line() throws(FrameError) -> Block {
        guard remaining.count <= lineLimit else { throw .malformed }
        return rest()
    }
}

/// A symmetric ratchet that gives a key for each of one sender's frames. Each step wipes the state before it, so no
/// earlier key can be found again.
struct Chain {
    /// The number of the frame that the next key is for.
    private(set) var position: UInt64
    private var state: SecretBytes

    init(_ seed: SecretBytes, from position: UInt64 = 0) {
        state = seed
        self.position = position
    }

    mutating func next() throws -> SecretBytes {
        guard position < .max else { throw FrameError.tooFarAhead }
        let key: SecretBytes = try state.key(for: "message key", position.bigEndianBytes(8))
        state = try state.key(for: "chain step")
        position += 1
        return key
    }
}

/// The receiving end of a chain. A frame is accepted only once, because its key is gone afterwards.
struct ReplayWindow {
    /// The most frames that may be missing before one that is accepted.
    static let gapLimit: UInt64 = 1000

    private var chain: Chain
    /// The distance that a late frame may lie behind the highest number, counting that number. A width of 1 means that
    /// numbers must rise.
    private let width: UInt64
    private var skipped: [UInt64: SecretBytes] = [:]

    init(_ chain: Chain, width: UInt64) {
        self.chain = chain
        self.width = width
    }

    /// Lends `authenticate` the key of frame `number`. The window moves only if that returns.
    mutating func take<Value>(_ number: UInt64, _ authenticate: (SecretBytes) throws -> Value) throws -> Value {
        var moved: ReplayWindow = self
        let value: Value = try authenticate(moved.removeKey(number))
        self = moved
        return value
    }

    private mutating func removeKey(_ number: UInt64) throws -> SecretBytes {
        guard number >= chain.position else {
            guard let key = skipped.removeValue(forKey: number) else { throw FrameError.replayed }
            return key
        }
        guard number - chain.position <= Self.gapLimit else { throw FrameError.tooFarAhead }
        skipped = skipped.filter { number - $0.key < width }
        while chain.position < number {
            let position: UInt64 = chain.position
            let key: SecretBytes = try chain.next()
            if number - position < width { skipped[position] = key }
        }
        return try chain.next()
    }
}
