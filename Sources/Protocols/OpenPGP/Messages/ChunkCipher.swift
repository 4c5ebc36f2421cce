import Primitives

/// The chunked AEAD of version 2 SEIPD (RFC 9580, 5.13.2) and of LibrePGP's OCB Encrypted Data packet, which differ
/// only in their key, nonce and associated data. Chunks are independent, so any thread may work on any of them.
struct ChunkCipher: Sendable {
    /// The fields that start the packet's body.
    struct Header: Sendable {
        let type: PacketType
        let suite: Ciphersuite
        let sizeOctet: UInt8
        /// The salt of version 2 SEIPD, or LibrePGP's initialization vector.
        let randomField: [UInt8]

        var isLibrePGP: Bool { type == .ocbEncryptedData }
        var chunkSize: Int { 64 << Int(sizeOctet) }
        var bytes: [UInt8] { parameters + randomField }
        fileprivate var parameters: [UInt8] { [isLibrePGP ? 1 : 2] + suite.bytes + [sizeOctet] }
    }

    let header: Header
    private let key: SecretBytes
    private let startingNonce: [UInt8]
    private let associatedData: [UInt8]

    init(_ header: Header, sessionKey: SecretBytes) throws {
        self.header = header
        associatedData = [header.type.encoded] + header.parameters
        let keySize: Int = try header.suite.cipher.primitive().keySize
        guard sessionKey.count == keySize else { throw OpenPGPError.decryptionFailed }
        if header.isLibrePGP {
            (key, startingNonce) = (sessionKey, header.randomField)
        } else {
            let derived: SecretBytes = try HKDF.derive(
                from: sessionKey, salt: header.randomField, info: associatedData,
                count: keySize + header.suite.nonceSize() - 8)
            key = derived.prefix(keySize)
            startingNonce = [UInt8](revealing: derived.dropFirst(keySize)) + 0.bigEndianBytes(8)
        }
    }

    /// `total` is given for the final tag alone: the length of all the plaintext.
    func seal(_ parts: [Block], index: Int, total: Int? = nil) throws -> Block {
        try header.suite.keyed(key).seal(parts, nonce: nonce(index), associatedData: associatedData(index, total))
    }

    func open(_ parts: [Block], index: Int, total: Int? = nil) throws -> Block {
        do {
            return try header.suite.keyed(key).open(
                parts, nonce: nonce(index), associatedData: associatedData(index, total))
        } catch CryptoError.authenticationFailed {
            throw OpenPGPError.decryptionFailed
        }
    }

    /// Returns how many chunks to work on at once. On two cores the other stages already keep both busy.
    func batchSize(cores: Int) -> Int {
        cores > 2 ? max(1, min(cores, 16) * Block.preferredSize / header.chunkSize) : 1
    }

    private func nonce(_ index: Int) -> [UInt8] {
        zip(startingNonce, index.bigEndianBytes(8).leftPadded(to: startingNonce.count)).map(^)
    }

    private func associatedData(_ index: Int, _ total: Int?) -> [UInt8] {
        associatedData + (header.isLibrePGP ? index.bigEndianBytes(8) : []) + (total?.bigEndianBytes(8) ?? [])
    }
}

extension ChunkCipher.Header {
    /// Makes a header for version 2 SEIPD in chunks of 256 KiB, with a fresh salt.
    init(_ suite: Ciphersuite) {
        self.init(type: .integrityProtectedData, suite: suite, sizeOctet: 12, randomField: Random.bytes(32))
    }

    /// Reads what follows the version octet. GnuPG 2.3 wrote chunks far past the 4 MiB that the RFC allows.
    init(_ type: PacketType, from body: BufferedSource) throws {
        self.type = type
        suite = try Ciphersuite(SymmetricAlgorithm(body.octet()), AEADAlgorithm(body.octet()))
        sizeOctet = try body.octet()
        guard sizeOctet <= (type == .ocbEncryptedData ? 40 : 16) else {
            throw OpenPGPError.malformed("an encrypted packet with an impossible chunk size")
        }
        let nonceSize: Int = try suite.nonceSize()
        randomField = try body.exactly(type == .ocbEncryptedData ? nonceSize : 32)
    }
}

/// Writes a version 2 SEIPD packet (RFC 9580, 5.13.2).
final class ChunkEncrypter: Sink {
    private let cipher: ChunkCipher
    private let threads: any Threads
    private let next: any Sink
    private var waiting: BlockQueue = BlockQueue()
    private var index: Int = 0
    private var total: Int = 0

    init(_ cipher: ChunkCipher, to next: any Sink, threads: any Threads) {
        self.cipher = cipher
        self.threads = threads
        self.next = PacketWriter(cipher.header.type, fields: cipher.header.bytes, to: next)
    }

    func write(_ block: Block) throws {
        waiting.append(block)
        total += block.count
        let size: Int = cipher.header.chunkSize
        // Counting cores costs a system call, which a short message is spared.
        guard waiting.count >= size, waiting.count / size >= cipher.batchSize(cores: threads.cores) else { return }
        try seal(chunks: waiting.count / size)
    }

    func finish() throws {
        try seal(chunks: (waiting.count + cipher.header.chunkSize - 1) / cipher.header.chunkSize)
        try next.write(cipher.seal([], index: index, total: total))
        try next.finish()
    }

    private func seal(chunks count: Int) throws {
        let chunks: [(Int, [Block])] = (index..<index + count).map { ($0, waiting.take(cipher.header.chunkSize)) }
        index += count
        for sealed in try threads.map(chunks, { [cipher] in try cipher.seal($0.1, index: $0.0) }) {
            try next.write(sealed)
        }
    }
}

/// Reads the chunks of a version 2 SEIPD or an OCB Encrypted Data packet. Each is handed on once its tag holds, and a
/// short last one once the final tag holds too.
final class ChunkDecrypter: Source {
    private let cipher: ChunkCipher
    private let threads: any Threads
    private let upstream: any Source
    private var waiting: BlockQueue = BlockQueue()
    private var opened: ArraySlice<Block> = []
    private var index: Int = 0
    private var total: Int = 0
    private var hasEnded: Bool = false

    init(_ cipher: ChunkCipher, from upstream: any Source, threads: any Threads) {
        self.cipher = cipher
        self.threads = threads
        self.upstream = upstream
    }

    private var sealedSize: Int { cipher.header.chunkSize + AEAD.tagSize }

    /// The last 16 bytes may be the final tag, so they never count.
    private var wholeChunks: Int { max(0, waiting.count - AEAD.tagSize) / sealedSize }

    func next() throws -> Block? {
        while opened.isEmpty, !hasEnded {
            guard let block = try upstream.next() else {
                try openRest()
                break
            }
            waiting.append(block)
            if wholeChunks == 0 {
                try Limit.chunkSize.check(waiting.count - 2 * AEAD.tagSize)
            } else if wholeChunks >= cipher.batchSize(cores: threads.cores) {
                opened = try open(chunks: wholeChunks)[...]
            }
        }
        return opened.popFirst()
    }

    private func openRest() throws {
        var blocks: [Block] = try open(chunks: wholeChunks)
        if waiting.count > AEAD.tagSize {
            blocks += try open(chunks: 1, each: waiting.count - AEAD.tagSize)
        }
        _ = try cipher.open(waiting.take(AEAD.tagSize), index: index, total: total)
        opened = blocks.filter { !$0.isEmpty }[...]
        hasEnded = true
    }

    private func open(chunks count: Int, each size: Int? = nil) throws -> [Block] {
        let chunks: [(Int, [Block])] = (index..<index + count).map { ($0, waiting.take(size ?? sealedSize)) }
        let workers: any Threads = count > 1 && threads.cores > 2 ? threads : SingleThread()
        let blocks: [Block] = try workers.map(chunks) { [cipher] in try cipher.open($0.1, index: $0.0) }
        index += count
        total += blocks.totalSize
        return blocks
    }
}
