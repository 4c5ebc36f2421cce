import Primitives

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
