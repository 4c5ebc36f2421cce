import Primitives

/// The start of an encrypted message: its session key packets, and the header of its encrypted data (RFC 9580, 10.3).
package struct EncryptedMessage {
    /// The session key packets that go with this kind of encrypted data (RFC 9580, 10.3.2.1).
    package let recipientPackets: [PublicKeyEncryptedSessionKey]
    package let passwordPackets: [SymmetricKeyEncryptedSessionKey]
    /// Why a session key packet had to be passed over.
    let skipped: OpenPGPError?
    /// The header of AEAD data, or nil for version 1 SEIPD.
    private let chunkHeader: ChunkCipher.Header?
    private let body: BufferedSource

    package init(from reader: PacketReader) throws {
        var recipients: [PublicKeyEncryptedSessionKey] = []
        var passwords: [SymmetricKeyEncryptedSessionKey] = []
        var skipped: OpenPGPError?
        var count = 0
        while let type = try reader.peekSignificant(), type.startsEncryptedMessage, !type.isEncryptedData {
            count += 1
            try Limit.recipients.check(count)
            // No real one is near this long. The copy lets go of the block that it was read in.
            let packet = Block(try reader.takeWhole().body.prefix(4096))
            do {
                if type == .publicKeyEncryptedSessionKey {
                    recipients.append(try PublicKeyEncryptedSessionKey(packet))
                } else {
                    passwords.append(try SymmetricKeyEncryptedSessionKey(packet))
                }
            } catch let error as OpenPGPError {
                skipped = error
            }
        }
        let data: PacketBody = try reader.take()
        body = BufferedSource(data)
        chunkHeader = try Self.header(of: data.type, from: body)

        let versions: (recipient: UInt8, password: [UInt8]) =
            chunkHeader.map { $0.isLibrePGP ? (3, [4, 5]) : (6, [6]) } ?? (3, [4])
        recipientPackets = recipients.filter { $0.version == versions.recipient }
        passwordPackets = passwords.filter { versions.password.contains($0.version) }
        self.skipped = skipped
    }

    private static func header(of type: PacketType, from body: BufferedSource) throws -> ChunkCipher.Header? {
        guard type != .symmetricallyEncryptedData else { throw OpenPGPError.noIntegrityProtection }
        guard type.isEncryptedData else { throw OpenPGPError.malformed("no encrypted data follows the session keys") }
        switch (type, try body.octet()) {
        case (.integrityProtectedData, 1): return nil
        case (.integrityProtectedData, 2), (.ocbEncryptedData, 1): return try ChunkCipher.Header(type, from: body)
        case (_, let version): throw OpenPGPError.unsupportedVersion("encrypted data of version \(version)")
        }
    }

    /// "SEIPDv1", "SEIPDv2, AES-256 OCB".
    package var formatName: String {
        chunkHeader.map { ($0.isLibrePGP ? "LibrePGP OCB packet" : "SEIPDv2") + ", \($0.suite)" } ?? "SEIPDv1"
    }

    /// Whether plaintext is authentic piece by piece, and not only at the end.
    var authenticatesChunks: Bool { chunkHeader != nil }

    /// Returns `key` with the cipher that it is for, or nil where it cannot be this message's.
    func completing(_ key: SessionKey) -> SessionKey? {
        guard let cipher = chunkHeader?.suite.cipher ?? key.cipher, cipher.keySize == key.key.count else { return nil }
        return SessionKey(cipher: cipher, key: key.key)
    }

    /// Returns a key that fails as a changed message would.
    func decoy() throws -> SessionKey {
        let cipher: SymmetricAlgorithm = chunkHeader?.suite.cipher ?? .aes256
        return SessionKey(cipher: cipher, key: Random.secret(try cipher.primitive().keySize))
    }

    /// Returns whether a key that nothing has authenticated looks right. A first chunk's tag tells for sure; the quick
    /// check lets one wrong key in 65,536 through, to fail at the end.
    func seemsToOpen(with key: SessionKey) throws -> Bool {
        guard let chunkHeader else {
            return try SEIPDv1.prefixRepeats(in: body.peek(18), (key.cipher ?? .aes256).primitive(), key: key.key)
        }
        let start: Block = try body.peek(min(chunkHeader.chunkSize, Limit.chunkSize.maximum) + 2 * AEAD.tagSize)
        return (try? ChunkCipher(chunkHeader, sessionKey: key.key).open([start.dropLast(AEAD.tagSize)], index: 0))
            != nil
    }

    func plaintext(with key: SessionKey, threads: any Threads) throws -> any Source {
        guard let chunkHeader else {
            return try SEIPDv1.decrypting(body, (key.cipher ?? .aes256).primitive(), key: key.key, threads: threads)
        }
        return ChunkDecrypter(try ChunkCipher(chunkHeader, sessionKey: key.key), from: body, threads: threads)
    }
}
