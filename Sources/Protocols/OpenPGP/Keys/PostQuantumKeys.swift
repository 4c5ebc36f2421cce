import Primitives

/// A key of ML-KEM with X25519 or X448 (RFC 9980, 4). In each of its fields the curve's part comes first.
struct CompositeKEMKey: Sendable {
    let kem: MLKEM
    let point: [UInt8]
    let kemKey: [UInt8]

    var curve: MontgomeryCurve { kem.curve }

    init(_ kem: MLKEM, from cursor: inout Cursor) throws {
        self.kem = kem
        point = try cursor.bytes(kem.curve.keySize)
        kemKey = try cursor.bytes(kem.publicKeySize)
    }

    /// Returns the ciphertexts, and the key that wraps the session key (RFC 9980, 4.2.3).
    func encapsulate() throws -> (ciphertexts: [UInt8], wrappingKey: SecretBytes) {
        let secret: SecretBytes = curve.generateSecretKey()
        let ephemeral: [UInt8] = try curve.publicKey(secretKey: secret)
        let (ciphertext, kemShare) = try kem.encapsulate(to: kemKey)
        let shares = SecretBytes(joining: [kemShare, try curve.sharedSecret(secretKey: secret, publicKey: point)])
        return (ephemeral + ciphertext, try wrappingKey(from: shares, ephemeral: ephemeral))
    }

    /// Returns the two key shares, ML-KEM's first (RFC 9980, 4.2.4).
    func decapsulate(ephemeral: [UInt8], ciphertext: [UInt8], secret: SecretBytes) throws -> SecretBytes {
        SecretBytes(joining: [
            try kem.decapsulate(ciphertext, secretKey: secret.dropFirst(curve.keySize)),
            try curve.sharedSecret(secretKey: secret.prefix(curve.keySize), publicKey: ephemeral),
        ])
    }

    /// Combines the two key shares (RFC 9980, 4.2.1).
    func wrappingKey(from shares: SecretBytes, ephemeral: [UInt8]) throws -> SecretBytes {
        let domain: [UInt8] = Array("OpenPGPCompositeKDFv1".utf8)
        let context: [UInt8] = ephemeral + point + [kem.algorithm.id] + domain + [UInt8(domain.count)]
        return try Hash(.sha3x256).update(shares).update(context).secretDigest()
    }
}

extension MLKEM {
    var algorithm: PublicKeyAlgorithm { self == .mlKEM768 ? .mlKEM768X25519 : .mlKEM1024X448 }
    var curve: MontgomeryCurve { self == .mlKEM768 ? .x25519 : .x448 }
    var number: Int { self == .mlKEM768 ? 768 : 1024 }

    /// Returns the public fields of the composite key with these secret fields.
    func publicFields(of secret: SecretBytes) throws -> [UInt8] {
        try curve.publicKey(secretKey: secret.prefix(curve.keySize))
            + publicKey(secretKey: secret.dropFirst(curve.keySize))
    }
}

/// A key of ML-DSA with Ed25519 or Ed448 (RFC 9980, 5), or of SLH-DSA alone (6). In each of its fields the curve's part
/// comes first, and for SLH-DSA that is empty.
struct PostQuantumSigningKey: Sendable {
    let scheme: PostQuantumSignatureScheme
    let point: [UInt8]
    let schemeKey: [UInt8]

    init(_ scheme: PostQuantumSignatureScheme, from cursor: inout Cursor) throws {
        self.scheme = scheme
        point = try cursor.bytes(scheme.curveKeySize)
        schemeKey = try cursor.bytes(scheme.publicKeySize)
    }

    func sign(_ digest: [UInt8], secret: SecretBytes) throws -> [UInt8] {
        try (scheme.curve?.sign(digest, seed: secret.prefix(point.count)) ?? [])
            + scheme.sign(digest, secretKey: secret.dropFirst(point.count), publicKey: schemeKey)
    }

    /// Both halves of a composite signature must hold (RFC 9980, 5.2.3).
    func verify(fields: inout Cursor, digest: [UInt8]) throws -> Bool {
        let curveHalf: [UInt8] = try fields.bytes(2 * point.count)
        let schemeHalf: [UInt8] = try fields.bytes(scheme.signatureSize)
        if let curve = scheme.curve, !curve.verify(curveHalf, of: digest, publicKey: point) { return false }
        return scheme.verify(schemeHalf, of: digest, publicKey: schemeKey)
    }
}

extension PostQuantumSignatureScheme {
    var algorithm: PublicKeyAlgorithm {
        switch self {
        case .mlDSA65: PublicKeyAlgorithm(30)
        case .mlDSA87: PublicKeyAlgorithm(31)
        case .slhDSA128s: PublicKeyAlgorithm(32)
        case .slhDSA128f: PublicKeyAlgorithm(33)
        case .slhDSA256s: PublicKeyAlgorithm(34)
        }
    }

    var curve: EdwardsCurve? { isHashBased ? nil : self == .mlDSA65 ? .ed25519 : .ed448 }
    var curveKeySize: Int { curve?.keySize ?? 0 }

    /// Returns the public fields of the key with these secret fields.
    func publicFields(of secret: SecretBytes) throws -> [UInt8] {
        try (curve?.publicKey(seed: secret.prefix(curveKeySize)) ?? [])
            + publicKey(secretKey: secret.dropFirst(curveKeySize))
    }
}

/// GnuPG's composite of ML-KEM and a curve (LibrePGP, 5.6.7 and 14). It can only be encrypted to.
struct KyberKey: Sendable {
    let kem: MLKEM
    let curve: Curve
    private let point: [UInt8]
    private let kemKey: [UInt8]

    /// Returns nil for a curve or a size that LibrePGP does not list.
    init?(from cursor: inout Cursor) throws {
        let (oid, mpi) = (try cursor.shortField(), try cursor.mpi())
        let kemKey = [UInt8](revealing: try cursor.field(lengthWidth: 4))
        guard let curve = Curve(oid: oid), curve != .weierstrass(.secp256k1),
            let kem = MLKEM.allCases.first(where: { $0.publicKeySize == kemKey.count })
        else { return nil }
        if case .edwards = curve { return nil }
        (self.kem, self.curve, self.kemKey, point) = (kem, curve, kemKey, curve.nativePoint(mpi))
    }

    /// Returns the algorithm-specific fields of a session key packet (LibrePGP, 5.1 and 14.1.5).
    func wrap(_ sessionKey: SessionKey, for recipient: Fingerprint) throws -> [UInt8] {
        guard let cipher = sessionKey.cipher else {
            throw OpenPGPError.unsupportedAlgorithm("\(PublicKeyAlgorithm.kyber) with version 2 SEIPD")
        }
        let (ephemeral, shared) = try agree()
        let hash: Hash.Algorithm = curve.bitCount <= 256 ? .sha3x256 : .sha3x512
        let curveShare: SecretBytes = try Hash(hash).update(shared).update(ephemeral + point).secretDigest()
        let (ciphertext, kemShare) = try kem.encapsulate(to: kemKey)
        let context: [UInt8] = ciphertext + [cipher.id] + recipient.bytes
        let wrappingKey: SecretBytes = try KMAC256.authenticate(
            SecretBytes(joining: [1.bigEndianBytes(4), curveShare, ephemeral, kemShare, context]),
            key: Array("OpenPGPCompositeKeyDerivationFunction".utf8), customization: Array("KDF".utf8), count: 32)
        return MPI.header(ofOctetString: ephemeral) + ephemeral + ciphertext.prefixed(lengthWidth: 4) + [cipher.id]
            + (try KeyWrap.wrap(sessionKey.key, under: wrappingKey)).prefixed(lengthWidth: 1)
    }

    /// On the prime curves GnuPG hashes the whole shared point, where LibrePGP's text has only its X coordinate.
    private func agree() throws -> (ephemeral: [UInt8], shared: SecretBytes) {
        switch curve {
        case .weierstrass(let curve):
            let secret: SecretBytes = curve.generateSecretKey()
            return try (curve.publicKey(secretKey: secret), curve.sharedPoint(secretKey: secret, publicKey: point))
        case .montgomery(let curve):
            let secret: SecretBytes = curve.generateSecretKey()
            return try (curve.publicKey(secretKey: secret), curve.sharedSecret(secretKey: secret, publicKey: point))
        case .edwards: throw CryptoError.invalidKey
        }
    }
}
