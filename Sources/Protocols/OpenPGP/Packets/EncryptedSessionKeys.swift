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
    static func packet(for key: PublicKey, holding sessionKey: SessionKey, isHidden: Bool = false) throws -> Packet {
        let keyID: [UInt8] = isHidden ? [UInt8](repeating: 0, count: 8) : key.fingerprint.keyID.bytes
        let fingerprint: [UInt8] = isHidden ? [] : key.versionedFingerprint
        let recipient: [UInt8] = sessionKey.cipher == nil ? [6] + fingerprint.prefixed(lengthWidth: 1) : [3] + keyID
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

/// A session key under a password: versions 4 and 6 (RFC 9580, 5.3), and LibrePGP's version 5.
package struct SymmetricKeyEncryptedSessionKey: Sendable {
    package let version: UInt8
    package let cipher: SymmetricAlgorithm
    /// The AEAD mode, or nil in version 4, which uses CFB.
    package let mode: AEADAlgorithm?
    package let stringToKey: StringToKey
    private let nonce: [UInt8]
    private let encryptedKey: [UInt8]

    package init(_ body: Block) throws {
        self = try parse(body, as: "a password packet") { try SymmetricKeyEncryptedSessionKey(from: &$0) }
    }

    private init(from cursor: inout Cursor) throws {
        version = try cursor.byte()
        guard (4...6).contains(version) else {
            throw OpenPGPError.unsupportedVersion("a version \(version) password packet")
        }
        // Version 6 counts its fields, for readers that skip what they do not know.
        if version == 6 { _ = try cursor.byte() }
        cipher = SymmetricAlgorithm(try cursor.byte())
        mode = version == 4 ? nil : AEADAlgorithm(try cursor.byte())
        if version == 6 { _ = try cursor.byte() }
        stringToKey = try StringToKey(from: &cursor)
        nonce = try cursor.bytes(mode?.primitive().nonceSize ?? 0)
        encryptedKey = [UInt8](revealing: cursor.rest())
        _ = try (cipher.primitive(), stringToKey.hash?.primitive())
        if version == 6, let hash = stringToKey.hash, hash.isWeak {
            throw OpenPGPError.unsupportedAlgorithm("\(hash) in a version 6 password packet")
        }
    }

    static func packet(
        holding sessionKey: SessionKey, under password: SecretBytes, cost: PasswordCost, format: EncryptionFormat,
        _ resources: Resources
    ) throws -> Packet {
        let stringToKey: StringToKey = cost.makeSpecifier()
        let key: SecretBytes = try stringToKey.deriveKey(from: password, for: format.cipher, resources)
        guard case .seipdV2(let suite) = format else {
            let encrypted: Block = try CFB(format.cipher.primitive(), key: key).encrypt([sessionKey.encoded.block])
            return Packet(.symmetricKeyEncryptedSessionKey, [4, format.cipher.id] + stringToKey.bytes + encrypted)
        }
        let header: [UInt8] = header(version: 6, suite)
        let nonce: [UInt8] = Random.bytes(try suite.nonceSize())
        let sealed: [UInt8] = try suite.keyed(HKDF.derive(from: key, info: header, count: key.count))
            .sealSecret(sessionKey.key, nonce: nonce, associatedData: header)
        let fields: [UInt8] = suite.bytes + stringToKey.bytes.prefixed(lengthWidth: 1) + nonce
        return Packet(.symmetricKeyEncryptedSessionKey, [6] + fields.prefixed(lengthWidth: 1) + sealed)
    }

    /// Returns nil if the password is certainly wrong. Version 4 cannot be sure that it is right.
    func decrypt(with password: SecretBytes, _ resources: Resources) throws -> SessionKey? {
        let derived: SecretBytes = try stringToKey.deriveKey(from: password, for: cipher, resources)
        guard let mode else {
            guard !encryptedKey.isEmpty else { return SessionKey(cipher: cipher, key: derived) }
            return SessionKey(encoded: try CFB(cipher.primitive(), key: derived).decryptSecret(encryptedKey))
        }
        let suite = Ciphersuite(cipher, mode)
        let header: [UInt8] = Self.header(version: version, suite)
        let key: SecretBytes =
            version == 6 ? try HKDF.derive(from: derived, info: header, count: derived.count) : derived
        let opened: SecretBytes? = try? suite.keyed(key).openSecret(encryptedKey, nonce: nonce, associatedData: header)
        return opened.map { SessionKey(cipher: nil, key: $0) }
    }

    private static func header(version: UInt8, _ suite: Ciphersuite) -> [UInt8] {
        [PacketType.symmetricKeyEncryptedSessionKey.encoded, version] + suite.bytes
    }
}
