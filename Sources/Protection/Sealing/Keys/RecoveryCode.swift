import Primitives

/// 160 random bits in Crockford's Base32, and the keys that they derive.
struct RecoveryCode {
    static let length: Int = 32
    /// The length of the codes of releases that wrote no proof into the header.
    static let shortLength: Int = 28
    private static let groupLength: Int = 4
    private static let alphabet: [UInt8] = Array("0123456789ABCDEFGHJKMNPQRSTVWXYZ".utf8)

    /// The code's symbols, as one value from 0 to 31 in each byte.
    private let symbols: SecretBytes

    init() {
        symbols = SecretBytes(count: Self.length) { output in
            for (index, byte) in Random.secret(Self.length).block.enumerated() { output[index] = byte & 31 }
        }
    }

    /// Ignores case, spaces, hyphens and line ends. O stands for 0, and I and L for 1.
    init(typed text: SecretBytes) throws {
        var count = 0
        let buffer = try SecretBytes(count: Self.length) { output in
            for character in text.block where !" \t\r\n-".utf8.contains(character) {
                guard count < Self.length, let symbol = Self.symbol(for: character) else {
                    throw SealingError.malformedRecoveryCode
                }
                output[count] = symbol
                count += 1
            }
        }
        guard count == Self.length || count == Self.shortLength else { throw SealingError.malformedRecoveryCode }
        symbols = buffer.prefix(count)
    }

    /// Whether the code refuses a header without a proof. Its length decides that, which nothing on disk can change.
    var expectsProof: Bool { symbols.count == Self.length }

    /// The code in ASCII, in groups of four with hyphens between them.
    var text: SecretBytes {
        SecretBytes(count: symbols.count + symbols.count / Self.groupLength - 1) { output in
            output.copy([UInt8](repeating: UInt8(ascii: "-"), count: output.count))
            for (index, symbol) in symbols.block.enumerated() {
                output[index + index / Self.groupLength] = Self.alphabet[Int(symbol)]
            }
        }
    }

    /// Derives the recovery key. The code is too long to guess, so it needs no stretching.
    func key() throws -> RecoveryKey {
        try RecoveryKey(
            secretKey: HKDF.derive(from: symbols, info: Array("cypher recovery key v1".utf8), count: Box.keySize))
    }

    /// Derives the key of the header's proof. The recovery key cannot serve, since anyone can seal to its public half.
    func proofKey() throws -> SecretBytes {
        try HKDF.derive(from: symbols, info: Array("cypher recovery proof v1".utf8), count: Box.keySize)
    }

    func keptKeys() throws -> RecoveryCodeKeys {
        try RecoveryCodeKeys(publicKey: key().publicKey, proofKey: proofKey())
    }

    private static func symbol(for character: UInt8) -> UInt8? {
        let upper: UInt8 = (UInt8(ascii: "a")...UInt8(ascii: "z")).contains(character) ? character - 32 : character
        switch Unicode.Scalar(upper) {
        case "O": return 0
        case "I", "L": return 1
        default: return alphabet.firstIndex(of: upper).map { UInt8($0) }
        }
    }
}

/// The keys that the store keeps of its recovery code. They are enough to keep the code valid through a reseal.
struct RecoveryCodeKeys {
    let publicKey: [UInt8]
    /// The key of the header's proof, or nil for a short code that has not been used in a recovery yet.
    let proofKey: SecretBytes?
}

/// The key pair of a recovery code. The header holds its public half, to which the root and every secret are sealed.
struct RecoveryKey {
    private let secretKey: SecretBytes
    let publicKey: [UInt8]

    init(secretKey: SecretBytes) throws {
        self.secretKey = secretKey
        publicKey = try MontgomeryCurve.x25519.publicKey(secretKey: secretKey)
    }

    static func seal(_ secret: SecretBytes, to publicKey: [UInt8], boundTo context: [UInt8]) throws -> Envelope {
        let ephemeral = try RecoveryKey(secretKey: MontgomeryCurve.x25519.generateSecretKey())
        let box = try ephemeral.box(sharedWith: publicKey, salt: ephemeral.publicKey + publicKey)
        return Envelope(ephemeralKey: ephemeral.publicKey, box: try box.sealSecret(secret, boundTo: context))
    }

    func open(_ envelope: Envelope, boundTo context: [UInt8]) throws -> SecretBytes {
        try box(sharedWith: envelope.ephemeralKey, salt: envelope.ephemeralKey + publicKey)
            .openSecret(envelope.box, boundTo: context)
    }

    private func box(sharedWith peer: [UInt8], salt: [UInt8]) throws -> Box {
        let shared: SecretBytes = try MontgomeryCurve.x25519.sharedSecret(secretKey: secretKey, publicKey: peer)
        return try Box(derivedFrom: shared, salt: salt, info: "cypher recovery v1")
    }
}
