import Primitives

/// Announces a signature that follows the data, so that the data can be hashed as it passes (RFC 9580, 5.4).
package struct OnePassSignature: Sendable {
    package let type: SignatureType
    package let hashAlgorithm: HashAlgorithm
    package let publicKeyAlgorithm: PublicKeyAlgorithm
    /// The signature's salt, which is empty before version 6.
    let salt: [UInt8]
    package let issuer: KeyHandle

    package init(_ body: Block) throws {
        self = try parse(body, as: "a One-Pass Signature packet") { try OnePassSignature(from: &$0) }
    }

    init(announcing draft: SignatureDraft) {
        let key = draft.key.publicKey
        type = draft.type
        hashAlgorithm = draft.hashAlgorithm
        publicKeyAlgorithm = key.algorithm
        salt = draft.salt
        issuer = key.version == 6 ? .fingerprint(key.fingerprint) : .keyID(key.fingerprint.keyID)
    }

    private init(from cursor: inout Cursor) throws {
        let version: UInt8 = try cursor.byte()
        guard version == 3 || version == 6 else {
            throw OpenPGPError.unsupportedVersion("a version \(version) One-Pass Signature packet")
        }
        type = SignatureType(try cursor.byte())
        hashAlgorithm = HashAlgorithm(try cursor.byte())
        publicKeyAlgorithm = PublicKeyAlgorithm(try cursor.byte())
        salt = version == 6 ? try cursor.shortField() : []
        issuer =
            version == 6 ? .fingerprint(try Fingerprint(from: &cursor, count: 32)) : .keyID(try KeyID(from: &cursor))
    }

    /// Whether `signature` is the one that this packet promised. Version 6 goes only with version 6 (RFC 9580,
    /// 10.3.2.2).
    func announces(_ signature: Signature) -> Bool {
        let isVersion6: Bool = if case .fingerprint = issuer { true } else { false }
        return isVersion6 == (signature.version == 6) && method == signature.method
    }

    /// `isLast` marks the One-Pass Signature packet that the data follows.
    func packet(isLast: Bool) -> Packet {
        let algorithms: [UInt8] = [type.id, hashAlgorithm.id, publicKeyAlgorithm.id]
        let fields: [UInt8] =
            switch issuer {
            case .keyID(let keyID): [3] + algorithms + keyID.bytes
            case .fingerprint(let fingerprint): [6] + algorithms + salt.prefixed(lengthWidth: 1) + fingerprint.bytes
            }
        return Packet(.onePassSignature, fields + [isLast ? 1 : 0])
    }
}
