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

    /// The AEAD mode, or nil for version 1 SEIPD.
    package var mode: AEADAlgorithm? { chunkHeader?.suite.mode }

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

/// Version 1 Symmetrically Encrypted and Integrity Protected Data: CFB over a random prefix, the data, and a SHA-1
/// of both, the Modification Detection Code (RFC 9580, 5.13.1). The cipher and the hash are stages of their own, so
/// that each can have a core.
enum SEIPDv1 {
    private static let codeHeader: [UInt8] = [0xD3, 0x14]
    fileprivate static let codeSize: Int = 22

    /// Returns a sink for the plaintext that writes the whole packet to `next`.
    static func encrypting(_ cipher: BlockCipher, key: SecretBytes, to next: any Sink, threads: any Threads) throws
        -> any Sink
    {
        let packet = PacketWriter(.integrityProtectedData, fields: [1], to: next)
        let encrypter: any Sink = threads.behind(cipherStage(try CFB(cipher, key: key), to: packet))
        let hash = try Hash(.sha1)
        let sink = ClosureSink { block in
            hash.update(block)
            try encrypter.write(block)
        } finish: {
            try encrypter.write(bytes: code(ending: hash))
            try encrypter.finish()
        }
        let prefix: [UInt8] = Random.bytes(cipher.blockSize)
        try sink.write(bytes: prefix + prefix.suffix(2))
        return sink
    }

    /// Returns the plaintext of `body`, which follows the version octet. None of it is authentic before the source has
    /// ended.
    static func decrypting(_ body: any Source, _ cipher: BlockCipher, key: SecretBytes, threads: any Threads) throws
        -> any Source
    {
        let mode = try CFB(cipher, key: key)
        let decrypted: any Source = threads.ahead(MappedSource(body) { try mode.decrypt([$0]) })
        return try CodeChecker(decrypted, prefixSize: cipher.blockSize + 2)
    }

    /// Runs the "quick check" on the first bytes of the body. Its result helps an attacker (RFC 9580, 13.4), so it is
    /// used only for a key from a password, where nothing else can tell a user that the password is wrong.
    static func prefixRepeats(in start: Block, _ cipher: BlockCipher, key: SecretBytes) throws -> Bool {
        let prefix: SecretBytes = try CFB(cipher, key: key).decryptSecret(start.prefix(cipher.blockSize + 2))
        return prefix.dropLast(2).suffix(2) == prefix.suffix(2)
    }

    /// Returns the code for the data that `hash` has taken in.
    fileprivate static func code(ending hash: Hash) -> [UInt8] { codeHeader + hash.update(codeHeader).digest() }

    private static func cipherStage(_ cipher: CFB, to next: any Sink) -> any Sink {
        var waiting = BlockQueue()
        return ClosureSink { block in
            waiting.append(block)
            while waiting.count >= Block.preferredSize {
                try next.write(cipher.encrypt(waiting.take(Block.preferredSize)))
            }
        } finish: {
            try next.write(cipher.encrypt(waiting.take(waiting.count)))
            try next.finish()
        }
    }
}

/// Strips the prefix and the code, and throws at the end, and ever after, unless the code holds.
private final class CodeChecker: Source {
    private let upstream: any Source
    private let hash: Hash
    private var prefixLeft: Int
    private var waiting: BlockQueue = BlockQueue()
    private var ending: Result<Block?, any Error>?

    init(_ upstream: any Source, prefixSize: Int) throws {
        self.upstream = upstream
        hash = try Hash(.sha1)
        prefixLeft = prefixSize
    }

    func next() throws -> Block? {
        while ending == nil {
            guard waiting.count > SEIPDv1.codeSize else {
                do {
                    if let block = try upstream.next() { waiting.append(block) } else { ending = .success(try end()) }
                } catch {
                    ending = .failure(error)
                }
                continue
            }
            let block: Block = waiting.take(min(waiting.contiguousSize, waiting.count - SEIPDv1.codeSize)).joinedBlock
            let data: Block = block.dropFirst(prefixLeft)
            hash.update(block)
            prefixLeft -= block.count - data.count
            if !data.isEmpty { return data }
        }
        return try ending?.get()
    }

    private func end() throws -> Block? {
        let expected: [UInt8] = SEIPDv1.code(ending: hash)
        guard waiting.take(waiting.count).joinedBlock.constantTimeEquals(expected), prefixLeft == 0 else {
            throw OpenPGPError.decryptionFailed
        }
        return nil
    }
}
