import Primitives

// Keys as the numbers that other protocols and devices take, and the checks on what a device makes of them.

/// The numbers of a public key, for a protocol that encodes them in its own way.
package enum RawPublicKey {
    case rsa(n: [UInt8], e: [UInt8])
    case ecdsa(WeierstrassCurve, point: [UInt8])
    case edDSA(EdwardsCurve, point: [UInt8])
    case ecdh(WeierstrassCurve, point: [UInt8])
    case montgomery(MontgomeryCurve, point: [UInt8])
}

extension PublicKey {
    /// The key's numbers, or nil unless it is an RSA key or lies on one curve.
    package var raw: RawPublicKey? {
        switch material {
        case .rsa(let n, let e): .rsa(n: n, e: e)
        case .ecdsa(let curve, let point): .ecdsa(curve, point: point)
        case .edDSA(let curve, let point): .edDSA(curve, point: point)
        case .montgomery(let curve, let point): .montgomery(curve, point: point)
        case .ecdh(let key):
            switch key.curve {
            case .weierstrass(let curve): .ecdh(curve, point: key.point)
            case .montgomery(let curve): .montgomery(curve, point: key.point)
            case .edwards: nil
            }
        default: nil
        }
    }

    /// Makes the key for a point that a device has generated.
    package init(_ kind: SecretKey.Kind, point: [UInt8], version: UInt8, at time: Time) throws {
        let (algorithm, fields) = try kind.publicFields(of: point)
        try self.init(version: version, created: time, algorithm: algorithm, fields: fields)
    }

    /// Makes the RSA key that a device has generated.
    package init(modulus: [UInt8], exponent: [UInt8], version: UInt8, at time: Time) throws {
        try self.init(
            version: version, created: time, algorithm: .rsa, fields: MPI.encode(modulus) + MPI.encode(exponent))
    }

    /// Returns whether this key made `signature` over `digest`. Only the mathematics is checked.
    package func hasMade(_ signature: RawSignature, over digest: [UInt8], hash: HashAlgorithm) -> Bool {
        switch (raw, signature) {
        case (.rsa(let n, let e)?, .rsa(let value)):
            (try? RSA.PublicKey(n: n, e: e).verify(value, digest: digest, hash: hash.primitive())) == true
        case (.ecdsa(let curve, let point)?, .ecdsa(let r, let s)):
            curve.verify(r: r, s: s, digest: digest, publicKey: point)
        case (.edDSA(let curve, let point)?, .edDSA(let value)): curve.verify(value, of: digest, publicKey: point)
        default: false
        }
    }

    /// Returns whether `ciphertext` is of this key's kind and, if it is a point, lies on the key's curve. A device that
    /// worked on any other point could give its secret away.
    package func accepts(_ ciphertext: RawCiphertext) -> Bool {
        switch (raw, ciphertext) {
        case (.rsa?, .rsa): true
        case (.ecdh(let curve, _)?, .ephemeralPoint(let point)):
            (try? curve.sharedSecret(secretKey: curve.generateSecretKey(), publicKey: point)) != nil
        case (.montgomery(let curve, _)?, .ephemeralPoint(let point)):
            (try? curve.sharedSecret(secretKey: curve.generateSecretKey(), publicKey: point)) != nil
        default: false
        }
    }
}

extension PrivateKey {
    /// Returns whether a new session key that is encrypted to the public key comes back.
    package func decryptsSample() throws -> Bool {
        let sample = SessionKey(cipher: .aes256, key: Random.secret(32))
        let packet: Packet = try PublicKeyEncryptedSessionKey.packet(for: publicKey, holding: sample)
        return try sessionKey(in: PublicKeyEncryptedSessionKey(packet.body))?.key == sample.key
    }
}
