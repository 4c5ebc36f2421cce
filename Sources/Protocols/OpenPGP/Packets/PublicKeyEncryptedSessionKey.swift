import Primitives

/// A session key for one recipient (RFC 9580, 5.1).
package struct PublicKeyEncryptedSessionKey: Sendable {
    /// The version is 3 before version 1 SEIPD and LibrePGP's OCB packet, and 6 before version 2 SEIPD.
    package let version: UInt8
    /// The recipient's key, or nil if the recipient is hidden.
    package let recipient: KeyHandle?
    package let algorithm: PublicKeyAlgorithm
    /// The algorithm-specific fields.
    let fields: Block

    package init(_ body: Block) throws {
        self = try parse(body, as: "a session key packet") { try PublicKeyEncryptedSessionKey(from: &$0) }
    }

    private init(from cursor: inout Cursor) throws {
        switch try cursor.byte() {
        case 2, 3:
            let keyID = try KeyID(from: &cursor)
            version = 3
            recipient = keyID.isWildcard ? nil : .keyID(keyID)
        case 6:
            let identifier: [UInt8] = try cursor.shortField()
            version = 6
            recipient = Fingerprint(Array(identifier.dropFirst())).map(KeyHandle.fingerprint)
            guard identifier.isEmpty || recipient != nil else {
                throw OpenPGPError.unsupportedVersion("a recipient's key")
            }
        case let version: throw OpenPGPError.unsupportedVersion("a version \(version) session key packet")
        }
        algorithm = PublicKeyAlgorithm(try cursor.byte())
        fields = cursor.rest()
    }

    /// A session key that names its cipher goes into version 3, one that does not into version 6.
    static func packet(for key: PublicKey, holding sessionKey: SessionKey) throws -> Packet {
        let recipient: [UInt8] =
            sessionKey.cipher == nil
            ? [6] + key.versionedFingerprint.prefixed(lengthWidth: 1) : [3] + key.fingerprint.keyID.bytes
        do {
            return Packet(.publicKeyEncryptedSessionKey, recipient + [key.algorithm.id] + (try key.encrypt(sessionKey)))
        } catch CryptoError.invalidKey {
            throw OpenPGPError.malformed("the key \(key.fingerprint) is not a valid \(key.algorithmName) key")
        }
    }

    func couldBe(for key: PublicKey) -> Bool {
        let fitsAlgorithm: Bool = algorithm == key.algorithm || (algorithm.isRSA && key.algorithm.isRSA)
        guard let recipient else { return fitsAlgorithm }
        return fitsAlgorithm && recipient.matches(key.fingerprint)
    }
}
