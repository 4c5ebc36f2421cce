import Primitives

/// Makes an encrypted message (RFC 9580, 10.3). Nothing is compressed: the length would then tell of the contents.
package struct Encrypter {
    /// The passwords of a message. They cannot state preferences, so the sender's count where there is no recipient.
    package struct Passwords {
        let secrets: [SecretBytes]
        let cost: PasswordCost
        let preferences: Preferences

        package init(_ secrets: [SecretBytes], cost: PasswordCost, preferences: Preferences) {
            self.secrets = secrets
            self.cost = cost
            self.preferences = preferences
        }
    }

    package let format: EncryptionFormat
    package let sessionKey: SessionKey
    private let recipients: [Recipient]
    private let sessionKeyPackets: [Packet]
    private let threads: any Threads

    /// Does all the work on keys and passwords, so that Argon2's memory is gone before any data flows.
    package init(to recipients: [Recipient], passwords: Passwords?, _ resources: Resources) throws {
        self.recipients = recipients.unique(by: \.primaryKey.fingerprint)
        let keys: [PublicKey] = recipients.flatMap(\.keys).unique(by: \.fingerprint)
        try Limit.recipients.check(keys.count + (passwords?.secrets.count ?? 0))
        let format = EncryptionFormat(
            for: recipients.isEmpty ? [passwords?.preferences].compactMap { $0 } : recipients.map(\.preferences))
        let sessionKey = SessionKey(
            cipher: format.isVersion2 ? nil : format.cipher, key: Random.secret(try format.cipher.primitive().keySize))
        var packets: [Packet] = try keys.map {
            try PublicKeyEncryptedSessionKey.packet(for: $0, holding: sessionKey)
        }
        if let passwords {
            packets += try passwords.secrets.map {
                try SymmetricKeyEncryptedSessionKey.packet(
                    holding: sessionKey, under: $0, cost: passwords.cost, format: format, resources)
            }
        }
        guard !packets.isEmpty else { throw OpenPGPError.malformed("a message with neither recipient nor password") }
        self.format = format
        self.sessionKey = sessionKey
        sessionKeyPackets = packets
        threads = resources.threads
    }

    /// Whether some recipient asked for version 2 SEIPD and gets version 1, because another cannot read it.
    package var isDowngraded: Bool { !format.isVersion2 && recipients.contains { $0.preferences.ciphersuites != nil } }

    package var cipher: SymmetricAlgorithm { format.cipher }

    /// A sink for the plaintext.
    package func message(signedBy signers: Signers, to output: any Sink) throws -> any Sink {
        try signers.checkRoom(for: recipients.map(\.primaryKey))
        let next: any Sink = threads.behind(output)
        try next.write(sessionKeyPackets.encoded)
        let container: any Sink =
            switch format {
            case .seipdV1(let cipher):
                try SEIPDv1.encrypting(cipher.primitive(), key: sessionKey.key, to: next, threads: threads)
            case .seipdV2(let suite):
                ChunkEncrypter(try ChunkCipher(.init(suite), sessionKey: sessionKey.key), to: next, threads: threads)
            }
        return try signers.inline(to: container, intendedFor: recipients.map(\.primaryKey))
    }
}
