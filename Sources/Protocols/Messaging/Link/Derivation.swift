import Primitives

/// The length of every key in both protocols, public or secret.
let keySize: Int = 32

/// What a key, a digest or a tag is for, so that none can stand in for another. No label begins another.
private func label(_ purpose: String) -> [UInt8] { Array("cypher \(purpose) v1".utf8) + [0] }

extension SecretBytes {
    /// HKDF-SHA256 without a salt.
    func key(for purpose: String, _ context: [UInt8] = []) throws -> SecretBytes {
        try HKDF.derive(from: self, info: label(purpose) + context, count: keySize)
    }

    /// HMAC-SHA256.
    func tag(for purpose: String, _ message: [UInt8]) throws -> [UInt8] {
        try Hash(hmac: .sha256, key: self).update(label(purpose) + message).digest()
    }
}

/// SHA-256.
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

    /// Refuses a key of small order.
    func shared(with other: [UInt8]) throws -> SecretBytes {
        try MontgomeryCurve.x25519.sharedSecret(secretKey: secret, publicKey: other)
    }
}

extension Cursor {
    /// Refuses bytes after the last field.
    func finish() throws(FrameError) {
        guard isAtEnd else { throw .malformed }
    }

    /// All that is left, as a line.
    mutating func line() throws(FrameError) -> Block {
        guard remaining.count <= lineLimit else { throw .malformed }
        return rest()
    }
}
