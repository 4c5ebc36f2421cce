import Primitives

/// A signature whose hash and salt are settled, so that the data can be hashed before it is made.
struct SignatureDraft {
    let key: SecretKey
    let type: SignatureType
    let hashAlgorithm: HashAlgorithm = Signers.hashAlgorithm
    let salt: [UInt8]

    init(_ type: SignatureType, by key: SecretKey) {
        self.key = key
        self.type = type
        salt = Random.bytes(key.publicKey.version == 6 ? hashAlgorithm.saltSize ?? 0 : 0)
    }

    /// Signs key material: a key, perhaps followed by a user ID or a subkey.
    func sign(_ subject: [UInt8], at time: Time, subpackets: [Subpacket]) throws -> Signature {
        try sign(hashed: hashAlgorithm.start().update(salt).update(subject), at: time, subpackets: subpackets)
    }

    /// Signs what `hash` has taken in, after the salt (RFC 9580, 5.2.3 and 5.2.4).
    func sign(hashed hash: Hash, at time: Time, subpackets: [Subpacket], metadata: LiteralMetadata = .detached) throws
        -> Signature
    {
        let signer: PublicKey = key.publicKey
        let lengthWidth: Int = signer.version == 6 ? 4 : 2
        let own: [Subpacket] =
            [
                Subpacket(.creationTime, time.octets, critical: true),
                Subpacket(.issuerFingerprint, signer.versionedFingerprint),
            ] + (signer.version == 4 ? [Subpacket(.issuerKeyID, signer.fingerprint.keyID.bytes)] : [])
        let area: [UInt8] = (own + subpackets).flatMap(\.bytes)
        guard area.count >> (8 * lengthWidth) == 0 else {
            throw OpenPGPError.malformed("a signature would be too long")
        }

        let hashedFields: [UInt8] =
            [signer.version, type.id, signer.algorithm.id, hashAlgorithm.id] + area.prefixed(lengthWidth: lengthWidth)
        let digest: [UInt8] = try Signature.digest(
            of: hash, hashedFields: Block(hashedFields), version: signer.version, type: type, metadata: metadata)
        let saltField: [UInt8] = signer.version == 6 ? salt.prefixed(lengthWidth: 1) : []
        let value: [UInt8] = try key.sign(digest, hashAlgorithm)
        return try Signature(Block(hashedFields + 0.bigEndianBytes(lengthWidth) + digest.prefix(2) + saltField + value))
    }
}

extension SecretKey {
    /// The algorithm-specific fields of a signature over `digest` (RFC 9580, 5.2.3.1 to 5.2.3.5).
    fileprivate func sign(_ digest: [UInt8], _ hash: HashAlgorithm) throws -> [UInt8] {
        switch publicKey.material {
        case .rsa where !publicKey.isTooShort: return MPI.encode(try rsa().sign(digest: digest, hash: hash.primitive()))
        case .ecdsa(let curve, _):
            let (r, s): ([UInt8], [UInt8]) = try curve.sign(digest: digest, hash: hash.primitive(), secretKey: scalar())
            return MPI.encode(r) + MPI.encode(s)
        case .edDSA(let curve, _):
            let native: [UInt8] = try curve.sign(digest, seed: scalar())
            guard publicKey.algorithm == .edDSALegacy else { return native }
            return MPI.encode(Array(native.prefix(curve.keySize))) + MPI.encode(Array(native.suffix(curve.keySize)))
        default:
            throw OpenPGPError.cannotSign(with: publicKey.fingerprint, publicKey.signingProblem ?? .noSigningKey)
        }
    }
}
