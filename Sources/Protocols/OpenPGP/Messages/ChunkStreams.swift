import Primitives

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
