import Primitives

/// A Secret Key or Secret Subkey packet as it travels: perhaps under a password, perhaps a mere stub (RFC 9580, 5.5.3).
package struct SecretKeyPacket: Sendable {
    package enum Protection: Sendable {
        case none
        /// GnuPG's mark for a secret that is offline, or on the card with this application identifier.
        case stub(card: [UInt8]?)
        case aead(Ciphersuite, StringToKey, nonce: [UInt8])
        /// A malleable secret is checked by a 16-bit sum instead of SHA-1.
        case cfb(SymmetricAlgorithm, StringToKey, iv: [UInt8], isMalleable: Bool)
        /// Parameters that cannot be read. The public part is still good.
        case unreadable(OpenPGPError)
    }

    private enum Usage {
        static let aead: UInt8 = 253
        static let cfb: UInt8 = 254
        static let malleableCFB: UInt8 = 255
    }

    package let publicKey: PublicKey
    package let protection: Protection
    package let packet: Packet
    /// The secret fields with their check value, encrypted or not.
    private let payload: Block

    package init(_ packet: Packet) throws {
        let key = try PublicKey(startOfSecretKey: packet.body)
        self.packet = packet
        publicKey = key
        do {
            (protection, payload) = try parse(packet.body.dropFirst(key.body.count), as: "a secret key") {
                (try Self.protection(from: &$0, version: key.version), $0.rest())
            }
        } catch let error as OpenPGPError {
            (protection, payload) = (.unreadable(key.algorithm == .kyber ? .kyberSecret : error), [])
        }
    }

    package var isStub: Bool { if case .stub = protection { true } else { false } }

    /// The application identifier of the card that a stub points to.
    package var card: [UInt8]? { if case .stub(let card) = protection { card } else { nil } }

    /// Why no password could open it: its protection is damaged, forbidden or of an unknown kind.
    var protectionProblem: OpenPGPError? {
        let stringToKey: StringToKey
        switch protection {
        case .unreadable(let error): return error
        case .none, .stub: return nil
        case .cfb(_, let specifier, _, _): stringToKey = specifier
        case .aead(let suite, let specifier, _):
            guard suite.cipher.keySize != nil else { return .unsupportedAlgorithm("\(suite.cipher)") }
            stringToKey = specifier
        }
        return stringToKey.hash.flatMap { $0.isSupported ? nil : .unsupportedAlgorithm("\($0)") }
    }

    package var needsPassword: Bool {
        switch protection {
        case .aead, .cfb: true
        case .none, .stub, .unreadable: false
        }
    }

    /// Opens the secret key with exactly this password, or with none. `KeyPasswords` tries the forms of a password.
    package func unlock(with password: SecretBytes?, _ resources: Resources) throws -> SecretKey {
        let wrong: OpenPGPError = .wrongKeyPassword(publicKey.fingerprint)
        let key: SecretKey? = try secretKey { stringToKey, cipher in
            guard let password else { throw wrong }
            return try stringToKey.deriveKey(from: password, for: cipher, resources)
        }
        guard let key else { throw wrong }
        return key
    }

    /// Returns the secret key, or nil if `derive` works from a wrong password. The key is checked against its public
    /// part, which the packet does not protect from a swap.
    func secretKey(derive: (StringToKey, SymmetricAlgorithm) throws -> SecretBytes) throws -> SecretKey? {
        guard let fields = try secretFields(derive) else { return nil }
        let key = SecretKey(publicKey, fields: fields)
        guard key.isConsistent else {
            throw OpenPGPError.malformed("the secret key \(publicKey.fingerprint) does not match its public key")
        }
        return key
    }

    private func secretFields(_ derive: (StringToKey, SymmetricAlgorithm) throws -> SecretBytes) throws -> SecretBytes?
    {
        switch protection {
        case .unreadable(let error): throw error
        case .stub: throw OpenPGPError.malformed("the secret of \(publicKey.fingerprint) is offline or on a card")
        case .none:
            let plain = SecretBytes(payload)
            guard let fields = publicKey.version == 6 ? plain : Self.checked(bySum: plain) else {
                throw OpenPGPError.malformed("a secret key's checksum is wrong")
            }
            return fields
        case .cfb(let cipher, let stringToKey, let iv, let isMalleable):
            let key: SecretBytes = try derive(stringToKey, cipher)
            let plain: SecretBytes = try CFB(cipher.primitive(), key: key, iv: iv).decryptSecret(payload)
            guard !isMalleable else { return Self.checked(bySum: plain) }
            let fields: SecretBytes = plain.dropLast(20)
            return try Hash(.sha1).update(fields).secretDigest() == plain.suffix(20) ? fields : nil
        case .aead(let suite, let stringToKey, let nonce):
            let key: SecretBytes = try derive(stringToKey, suite.cipher)
            let sealed = [UInt8](revealing: payload)
            let first: [UInt8] = [packet.type.encoded]
            let aead: AEAD = try Self.keyEncryption(key, suite, type: packet.type, version: publicKey.version)
            let fields: SecretBytes? = try? aead.openSecret(
                sealed, nonce: nonce, associatedData: first + publicKey.body)
            guard fields == nil, publicKey.version != 6 else { return fields }
            // LibrePGP gives the same usage octet no HKDF, other associated data, and a nonce padded to a block.
            // Version 5 counts its parameters, so there the padding has gone with them.
            let padding: Int = publicKey.version == 4 ? 16 - nonce.count : 0
            return try? suite.keyed(key).openSecret(
                Array(sealed.dropFirst(padding)), nonce: nonce,
                associatedData: first + suite.bytes + publicKey.body)
        }
    }

    private static func checked(bySum plain: SecretBytes) -> SecretBytes? {
        plain.dropLast(2).checksum == plain.suffix(2) ? plain.dropLast(2) : nil
    }

    private static func keyEncryption(_ key: SecretBytes, _ suite: Ciphersuite, type: PacketType, version: UInt8)
        throws -> AEAD
    {
        try suite.keyed(HKDF.derive(from: key, info: [type.encoded, version] + suite.bytes, count: key.count))
    }

    private static func protection(from cursor: inout Cursor, version: UInt8) throws -> Protection {
        let usage: UInt8 = try cursor.byte()
        let protection: Protection
        if version == 4 {
            protection = try parameters(usage, from: &cursor, version: version)
        } else if version == 6 && usage == 0 {
            protection = .none
        } else {
            var counted = Cursor(try cursor.field(lengthWidth: 1))
            protection = try parameters(usage, from: &counted, version: version)
        }
        if case .stub = protection { return protection }
        if version == 5 { _ = try cursor.length(width: 4) }
        return protection
    }

    private static func parameters(_ usage: UInt8, from cursor: inout Cursor, version: UInt8) throws -> Protection {
        guard usage != 0 else { return .none }
        let hasSpecifier: Bool = usage >= Usage.aead
        let cipher = SymmetricAlgorithm(hasSpecifier ? try cursor.byte() : usage)
        let mode: AEADAlgorithm? = usage == Usage.aead ? AEADAlgorithm(try cursor.byte()) : nil
        if version == 6, usage == Usage.aead || usage == Usage.cfb { _ = try cursor.byte() }
        if hasSpecifier, cursor.remaining.first == StringToKey.gnuExtension {
            // Mode 3 is no stub: it holds the secret, as GnuPG writes that of a Kyber key.
            func hasMode(_ mode: UInt8) -> Bool {
                cursor.remaining.dropFirst(2).starts(with: Array("GNU".utf8) + [mode])
            }
            if hasMode(2) { return .stub(card: [UInt8](revealing: cursor.remaining.dropFirst(7).prefix(16))) }
            guard hasMode(3) else { return .stub(card: nil) }
            throw OpenPGPError.unsupportedAlgorithm("GnuPG's internal form of a secret")
        }
        let stringToKey: StringToKey = hasSpecifier ? try StringToKey(from: &cursor) : .simple(.md5)
        let isMalleable: Bool = usage != Usage.aead && usage != Usage.cfb

        // RFC 9580, 3.7.2.1 and 9.5.
        let isOutdated: Bool = isMalleable || stringToKey.hash?.isWeak == true
        guard !(version == 6 && isOutdated), mode != nil || stringToKey.hash != nil else {
            throw OpenPGPError.malformed("a secret key with a kind of protection that is forbidden for it")
        }
        guard let mode else {
            return .cfb(
                cipher, stringToKey, iv: try cursor.bytes(cipher.primitive().blockSize), isMalleable: isMalleable)
        }
        return .aead(Ciphersuite(cipher, mode), stringToKey, nonce: try cursor.bytes(mode.primitive().nonceSize))
    }

    /// Returns the packet for `key` with no protection.
    static func unprotected(_ key: SecretKey, type: PacketType) -> Packet {
        let check: [any ByteString] = key.publicKey.version == 6 ? [] : [key.fields.checksum]
        return packet(type, key.publicKey, usage: 0, parameters: [], secret: key.fields, check: check)
    }

    /// Argon2 goes with AEAD and the iterated S2K with CFB, which is all that GnuPG reads. `derived` is the result
    /// of `stringToKey`. The keys of one certificate share it, each under a nonce of its own.
    static func protected(_ key: SecretKey, type: PacketType, stringToKey: StringToKey, derived: SecretBytes) throws
        -> Packet
    {
        let publicKey = key.publicKey
        let specifier: [UInt8] = publicKey.version == 6 ? stringToKey.bytes.prefixed(lengthWidth: 1) : stringToKey.bytes
        if case .argon2 = stringToKey {
            let suite = Ciphersuite(.aes256, .ocb)
            let nonce: [UInt8] = Random.bytes(try suite.nonceSize())
            let sealed: [UInt8] = try keyEncryption(derived, suite, type: type, version: publicKey.version)
                .sealSecret(key.fields, nonce: nonce, associatedData: [type.encoded] + publicKey.body)
            return packet(
                type, publicKey, usage: Usage.aead, parameters: suite.bytes + specifier + nonce, secret: sealed)
        }
        let iv: [UInt8] = Random.bytes(16)
        let digest: SecretBytes = try Hash(.sha1).update(key.fields).secretDigest()
        let encrypted: Block = try CFB(.aes256, key: derived, iv: iv).encrypt([key.fields.block, digest.block])
        let parameters: [UInt8] = [SymmetricAlgorithm.aes256.id] + specifier + iv
        return packet(type, publicKey, usage: Usage.cfb, parameters: parameters, secret: encrypted)
    }

    /// Returns GnuPG's stub for a key whose secret is on `card`, or else not there.
    static func stub(_ key: PublicKey, type: PacketType, card: [UInt8]?) -> Packet {
        let mode: [UInt8] = card.map { [2] + $0.prefixed(lengthWidth: 1) } ?? [1]
        let parameters: [UInt8] = [0, StringToKey.gnuExtension, 0] + Array("GNU".utf8) + mode
        return packet(type, key, usage: Usage.malleableCFB, parameters: parameters, secret: [UInt8]())
    }

    private static func packet(
        _ type: PacketType, _ key: PublicKey, usage: UInt8, parameters: [UInt8], secret: any ByteString,
        check: [any ByteString] = []
    ) -> Packet {
        let isCounted: Bool = key.version == 5 || key.version == 6 && usage != 0
        let fields: [UInt8] =
            key.body + [usage] + (isCounted ? parameters.prefixed(lengthWidth: 1) : parameters)
            + (key.version == 5 ? secret.count.bigEndianBytes(4) : [])
        return Packet(type, SecretBytes(joining: [fields, secret] + check).block)
    }
}
