import Primitives

/// The key of one message.
package struct SessionKey: Sendable {
    /// The cipher, or nil if the encrypted data names its cipher itself.
    package let cipher: SymmetricAlgorithm?
    package let key: SecretBytes

    package init(cipher: SymmetricAlgorithm?, key: SecretBytes) {
        self.cipher = cipher
        self.key = key
    }

    /// Reads a cipher's ID and a key of its length.
    init?(encoded: SecretBytes) {
        guard let id = encoded.block.first, SymmetricAlgorithm(id).keySize == encoded.count - 1 else { return nil }
        self.init(cipher: SymmetricAlgorithm(id), key: encoded.dropFirst())
    }

    /// The cipher's ID, if there is one, and the key.
    var encoded: SecretBytes { SecretBytes(joining: [cipherOctets, key]) }

    fileprivate var cipherOctets: [UInt8] { cipher.map { [$0.id] } ?? [] }
}

extension PublicKey {
    /// Returns the algorithm-specific fields of a session key packet (RFC 9580, 5.1.3 to 5.1.7).
    func encrypt(_ sessionKey: SessionKey) throws -> [UInt8] {
        let message = SecretBytes(joining: [sessionKey.encoded, sessionKey.key.checksum])
        switch material {
        case .rsa(let n, let e): return MPI.encode(try RSA.PublicKey(n: n, e: e).encrypt(message))
        case .ecdh(let key): return try key.wrap(message, for: fingerprint)
        case .montgomery(let curve, let point):
            let secret: SecretBytes = curve.generateSecretKey()
            let ephemeral: [UInt8] = try curve.publicKey(secretKey: secret)
            let shared: SecretBytes = try curve.sharedSecret(secretKey: secret, publicKey: point)
            let wrapped: [UInt8] = try KeyWrap.wrap(sessionKey.key, under: curve.wrappingKey(ephemeral, point, shared))
            return ephemeral + (sessionKey.cipherOctets + wrapped).prefixed(lengthWidth: 1)
        default: throw OpenPGPError.unsupportedAlgorithm("encrypting to \(algorithmName)")
        }
    }

    fileprivate func ciphertext(from fields: inout Cursor) throws -> RawCiphertext? {
        switch material {
        case .rsa: .rsa(try fields.mpi())
        case .elGamal: try .elGamal(a: fields.mpi(), b: fields.mpi())
        case .ecdh(let key): .ephemeralPoint(key.curve.nativePoint(try fields.mpi()))
        case .montgomery(let curve, _): .ephemeralPoint(try fields.bytes(curve.keySize))
        case .dsa, .ecdsa, .edDSA, .unsupported: nil
        }
    }

    /// `result` is what the private key has made of `ciphertext`, and `fields` are those that follow it in the packet.
    fileprivate func sessionKey(
        from result: SecretBytes, of ciphertext: RawCiphertext, rest fields: inout Cursor, namesCipher: Bool
    ) throws -> SessionKey? {
        func decoded(_ message: SecretBytes) -> SessionKey? {
            namesCipher ? SessionKey(encoded: message) : SessionKey(cipher: nil, key: message)
        }

        switch (material, ciphertext) {
        case (.rsa, _), (.elGamal, _):
            // Every length is tried, so that the work does not depend on where the padding ends.
            let readings: [(message: SecretBytes, isValid: Bool)] = [16, 24, 32].map {
                PKCS1.sessionKey(in: result, prefixSize: namesCipher ? 1 : 0, keySize: $0)
            }
            return readings.first(where: \.isValid).flatMap { decoded($0.message) }
        case (.ecdh(let key), _):
            let message: SecretBytes = try key.unwrap(fields.shortField(), sharedSecret: result, for: fingerprint)
            guard let found = decoded(message.dropLast(2)), found.key.checksum == message.suffix(2) else { return nil }
            return found
        case (.montgomery(let curve, let point), .ephemeralPoint(let ephemeral)):
            var rest = Cursor(try fields.field(lengthWidth: 1))
            let cipher: [UInt8] = try rest.bytes(namesCipher ? 1 : 0)
            // The cipher's ID travels unprotected here, so only AES may be named (RFC 9580, 5.1.6).
            guard cipher.allSatisfy({ SymmetricAlgorithm($0).isAES }) else { return nil }
            let key: SecretBytes = try KeyWrap.unwrap(
                [UInt8](revealing: rest.rest()), under: curve.wrappingKey(ephemeral, point, result))
            return decoded(SecretBytes(joining: [cipher, key]))
        default: return nil
        }
    }
}

extension PrivateKey {
    /// Decrypts a session key (RFC 9580, 5.1.3 to 5.1.7). Returns nil for every fault of the ciphertext alike, since
    /// telling them apart would make an oracle (13.5). Throws only if the key cannot be used now.
    func sessionKey(in packet: PublicKeyEncryptedSessionKey) throws -> SessionKey? {
        var fields = Cursor(packet.fields)
        guard let ciphertext = try? publicKey.ciphertext(from: &fields), let result = try decrypt(ciphertext) else {
            return nil
        }
        return try? publicKey.sessionKey(from: result, of: ciphertext, rest: &fields, namesCipher: packet.version == 3)
    }
}

extension MontgomeryCurve {
    /// Derives the key that wraps a session key (RFC 9580, 5.1.6 and 5.1.7).
    fileprivate func wrappingKey(_ ephemeral: [UInt8], _ recipient: [UInt8], _ shared: SecretBytes) throws
        -> SecretBytes
    {
        try HKDF.derive(
            self == .x448 ? .sha512 : .sha256, from: SecretBytes(joining: [ephemeral, recipient, shared]),
            info: Array("OpenPGP \(Curve.montgomery(self).name)".utf8), count: self == .x448 ? 32 : 16)
    }
}
