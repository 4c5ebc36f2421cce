import Primitives

/// Something that signs or decrypts with the secret half of one key, wherever that secret is kept.
///
/// It does only the arithmetic that needs the secret. OpenPGP's encodings and key derivations are applied around it,
/// once for all implementations.
package protocol PrivateKey {
    var publicKey: PublicKey { get }
    /// Whether a use takes a PIN, so that other keys should be tried first.
    var isOnCard: Bool { get }

    func sign(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature

    /// Returns the padded message of RSA or ElGamal, or the shared secrets of a key agreement. Returns nil for a bad
    /// ciphertext, and throws only if the key cannot be used now, for instance because it is locked.
    func decrypt(_ ciphertext: RawCiphertext) throws -> SecretBytes?
}

extension PrivateKey {
    package var isOnCard: Bool { false }
}

/// An error of a private key that may forbid going on with other keys.
package protocol KeyFailure: Error {
    var endsSearch: Bool { get }
}

/// A signature as its algorithm produces it.
package enum RawSignature {
    case rsa([UInt8])
    case ecdsa(r: [UInt8], s: [UInt8])
    case edDSA([UInt8])
    /// An SLH-DSA signature, or the two halves of a composite one.
    case postQuantum([UInt8])
}

/// The part of an encrypted session key that the secret key works on.
package enum RawCiphertext {
    case rsa([UInt8])
    case elGamal(a: [UInt8], b: [UInt8])
    /// The sender's ephemeral public key, in the form that its curve's primitive takes.
    case ephemeralPoint([UInt8])
    /// The ciphertexts of a composite key. Their result is ML-KEM's shared secret followed by the curve's.
    case composite(ephemeralPoint: [UInt8], kem: [UInt8])
}

/// A private key that is opened when it is first used, so that the user is not asked for a key that goes unused.
package final class DeferredKey: PrivateKey {
    package let publicKey: PublicKey
    package let isOnCard: Bool
    private let open: () throws -> any PrivateKey
    /// A failure is kept too, so that it is not tried again.
    private lazy var opened: Result<any PrivateKey, any Error> = Result(catching: open)

    package init(_ publicKey: PublicKey, isOnCard: Bool = false, open: @escaping () throws -> any PrivateKey) {
        self.publicKey = publicKey
        self.isOnCard = isOnCard
        self.open = open
    }

    /// The key itself, which is opened now if it is not open yet.
    package var key: any PrivateKey { get throws { try opened.get() } }

    package func sign(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature {
        try opened.get().sign(digest: digest, hash: hash)
    }

    package func decrypt(_ ciphertext: RawCiphertext) throws -> SecretBytes? { try opened.get().decrypt(ciphertext) }
}

/// A secret key whose bytes are in memory.
package struct SecretKey: Sendable {
    package let publicKey: PublicKey
    /// The algorithm-specific secret fields, as in an unprotected packet (RFC 9580, 5.5.5). This is what a store seals.
    package let fields: SecretBytes

    package init(_ publicKey: PublicKey, fields: SecretBytes) {
        self.publicKey = publicKey
        self.fields = fields
    }

    /// Whether the secret belongs to the public key. One that cannot be checked passes: see
    /// `PublicKey.canCheckSecret`.
    package var isConsistent: Bool {
        switch publicKey.material {
        case _ where !publicKey.canCheckSecret, .kyber, .unsupported: true
        case .rsa: (try? rsa()) != nil
        case .elGamal: (try? elGamal()) != nil
        case .ecdsa(let curve, let point): (try? curve.publicKey(secretKey: scalar())) == point
        case .edDSA(let curve, let point): (try? curve.publicKey(seed: scalar())) == point
        case .montgomery(let curve, let point): (try? curve.publicKey(secretKey: scalar())) == point
        case .ecdh(let key): (try? key.publicPoint(of: scalar())) == key.point
        case .dsa(let p, let q, let g, let y):
            (try? DSA.PublicKey(p: p, q: q, g: g, y: y).belongs(to: numbers(1)[0])) == true
        case .compositeKEM(let key): (try? key.kem.publicFields(of: fields)) == key.point + key.kemKey
        case .postQuantumSigning(let key): (try? key.scheme.publicFields(of: fields)) == key.point + key.schemeKey
        }
    }

    /// Returns the one secret of a key on a curve, in the form that primitives take (RFC 9580, 9.2.1).
    package func scalar() throws -> SecretBytes {
        switch publicKey.material {
        case .edDSA(let curve, _) where publicKey.algorithm == .edDSALegacy:
            try numbers(1)[0].leftPadded(to: curve.keySize)
        case .edDSA, .montgomery: fields
        case .ecdh(let key) where key.curve == .montgomery(.x25519): try numbers(1)[0].leftPadded(to: 32).reversed()
        case .ecdh(let key) where key.curve == .montgomery(.x448): try numbers(1)[0].leftPadded(to: 56)
        default: try numbers(1)[0]
        }
    }

    func rsa() throws -> RSA.SecretKey {
        guard case .rsa(let n, let e) = publicKey.material else { throw CryptoError.invalidKey }
        let secret: [SecretBytes] = try numbers(4)
        return try RSA.SecretKey(
            publicKey: RSA.PublicKey(n: n, e: e), d: secret[0], p: secret[1], q: secret[2], u: secret[3])
    }

    private func elGamal() throws -> ElGamal.SecretKey {
        guard case .elGamal(let p, let g, let y) = publicKey.material else { throw CryptoError.invalidKey }
        return try ElGamal.SecretKey(p: p, g: g, y: y, x: numbers(1)[0])
    }

    /// Reads exactly `count` MPIs, which must fill the fields.
    package func numbers(_ count: Int) throws -> [SecretBytes] {
        var cursor = Cursor(fields)
        guard let numbers = try? (0..<count).map({ _ in try cursor.secretMPI() }), cursor.isAtEnd else {
            throw CryptoError.invalidKey
        }
        return numbers
    }
}

extension SecretKey: PrivateKey {
    package func sign(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature {
        switch publicKey.material {
        case .rsa: return .rsa(try rsa().sign(digest: digest, hash: hash.primitive()))
        case .ecdsa(let curve, _):
            let (r, s) = try curve.sign(digest: digest, hash: hash.primitive(), secretKey: scalar())
            return .ecdsa(r: r, s: s)
        case .edDSA(let curve, _): return .edDSA(try curve.sign(digest, seed: scalar()))
        case .postQuantumSigning(let key): return .postQuantum(try key.sign(digest, secret: fields))
        default: throw OpenPGPError.cannotSign(with: publicKey.fingerprint, publicKey.signingProblem ?? .noSigningKey)
        }
    }

    package func decrypt(_ ciphertext: RawCiphertext) throws -> SecretBytes? {
        // The secret is read apart from its use, so that a fault in it is not taken for one in the ciphertext.
        let operation: () throws -> SecretBytes?
        do {
            switch (publicKey.material, ciphertext) {
            case (.rsa, .rsa(let value)): operation = { [key = try rsa()] in try key.decrypt(value) }
            case (.elGamal, .elGamal(let a, let b)):
                operation = { [key = try elGamal()] in try key.decrypt(a: a, b: b) }
            case (.ecdh(let key), .ephemeralPoint(let point)):
                operation = { [scalar = try scalar()] in try key.sharedSecret(of: scalar, with: point) }
            case (.montgomery(let curve, _), .ephemeralPoint(let point)):
                operation = { try curve.sharedSecret(secretKey: fields, publicKey: point) }
            case (.compositeKEM(let key), .composite(let point, let ciphertext)):
                operation = { try key.decapsulate(ephemeral: point, ciphertext: ciphertext, secret: fields) }
            default: return nil
            }
        } catch {
            throw OpenPGPError.damagedSecretKey(publicKey.fingerprint)
        }
        return try? operation()
    }
}
