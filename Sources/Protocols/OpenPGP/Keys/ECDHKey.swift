import Primitives

/// A public key of algorithm 18, and its way of wrapping a session key (RFC 9580, 11.4 and 11.5).
struct ECDHKey: Sendable {
    let curve: Curve
    let point: [UInt8]
    private let hash: HashAlgorithm
    private let wrapKeySize: Int
    /// The KDF's `Param`, up to the recipient's fingerprint.
    private let context: [UInt8]
    private let version: UInt8

    /// Returns nil for KDF parameters that are unknown or forbidden.
    init?(curve: Curve, oid: [UInt8], point: [UInt8], parameters: [UInt8], version: UInt8) {
        guard parameters.count == 3, parameters[0] == 1 else { return nil }
        let wrap = SymmetricAlgorithm(parameters[2])
        hash = HashAlgorithm(parameters[1])
        guard wrap.isAES, let keySize = wrap.keySize, !hash.isWeak,
            let digestSize = try? hash.primitive().digestSize, digestSize >= keySize
        else { return nil }
        // Version 6 fixes the parameters by the size of the curve (RFC 9580, 11.5.1).
        if version == 6, case .weierstrass(let curve) = curve {
            let size: Int = min(curve.fieldSize, 64)
            guard digestSize == size, keySize == size / 2 else { return nil }
        }
        self.curve = curve
        self.point = point
        self.version = version
        wrapKeySize = keySize
        context =
            oid.prefixed(lengthWidth: 1) + [PublicKeyAlgorithm.ecdh.id] + parameters.prefixed(lengthWidth: 1)
            + Array("Anonymous Sender    ".utf8)
    }

    /// Returns the ephemeral point and the wrapped `message`, as packet fields.
    func wrap(_ message: SecretBytes, for recipient: Fingerprint) throws -> [UInt8] {
        let ephemeral: SecretBytes =
            switch curve {
            case .weierstrass(let curve): curve.generateSecretKey()
            case .montgomery(let curve): curve.generateSecretKey()
            case .edwards: throw CryptoError.invalidKey
            }
        let padding: Int = 8 - message.count % 8
        let padded = SecretBytes(joining: [message, [UInt8](repeating: UInt8(padding), count: padding)])
        let wrapped: [UInt8] = try KeyWrap.wrap(
            padded, under: wrappingKey(sharedSecret(of: ephemeral, with: point), recipient))
        return curve.encodedPoint(try publicPoint(of: ephemeral)) + wrapped.prefixed(lengthWidth: 1)
    }

    func unwrap(_ wrapped: [UInt8], sharedSecret: SecretBytes, for recipient: Fingerprint) throws -> SecretBytes {
        let padded: SecretBytes = try KeyWrap.unwrap(wrapped, under: wrappingKey(sharedSecret, recipient))
        guard let padding = padded.block.last, padded.suffix(Int(padding)).block.allSatisfy({ $0 == padding }) else {
            throw CryptoError.authenticationFailed
        }
        return padded.dropLast(Int(padding))
    }

    func publicPoint(of scalar: SecretBytes) throws -> [UInt8] {
        switch curve {
        case .weierstrass(let curve): try curve.publicKey(secretKey: scalar)
        case .montgomery(let curve): try curve.publicKey(secretKey: scalar)
        case .edwards: throw CryptoError.invalidKey
        }
    }

    func sharedSecret(of scalar: SecretBytes, with peer: [UInt8]) throws -> SecretBytes {
        switch curve {
        case .weierstrass(let curve): try curve.sharedSecret(secretKey: scalar, publicKey: peer)
        case .montgomery(let curve): try curve.sharedSecret(secretKey: scalar, publicKey: peer)
        case .edwards: throw CryptoError.invalidKey
        }
    }

    private func wrappingKey(_ shared: SecretBytes, _ recipient: Fingerprint) throws -> SecretBytes {
        // LibrePGP cuts a version 5 fingerprint to the length of version 4's.
        let parameters: [UInt8] = context + recipient.bytes.prefix(version == 5 ? 20 : 32)
        return try hash.start().update(1.bigEndianBytes(4)).update(shared).update(parameters).secretDigest()
            .prefix(wrapKeySize)
    }
}
