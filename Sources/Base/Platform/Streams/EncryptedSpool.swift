import Primitives

/// Keeps a short stream in memory, and the rest of a long one in an unnamed file under a key that dies with it.
/// Each piece is authenticated, so that what is released is what was checked.
final class EncryptedSpool: Spool, Source {
    private static let pieceSize: Int = Block.preferredSize

    private let memoryLimit: Int
    private var head: ArraySlice<Block> = []
    private var waiting: BlockQueue = BlockQueue()
    private var overflow: Overflow?

    init(memoryLimit: Int = 4 << 20) { self.memoryLimit = memoryLimit }

    func write(_ block: Block) throws {
        // A small slice is copied, so that it does not hold on to the buffer that it was cut from.
        waiting.append(block.count < Self.pieceSize / 4 ? Block(block) : block)
        while waiting.count >= Self.pieceSize {
            let piece: [Block] = waiting.take(Self.pieceSize)
            if head.count * Self.pieceSize < memoryLimit {
                head.append(piece.joinedBlock)
            } else {
                overflow = try overflow ?? Overflow()
                try overflow?.append(piece)
            }
        }
    }

    func finish() {}

    func replay() throws -> any Source {
        try overflow?.file.rewind()
        return self
    }

    func next() throws -> Block? {
        try head.popFirst() ?? overflow?.next() ?? waiting.take(waiting.contiguousSize).first
    }

    private final class Overflow {
        let file: File
        private let cipher: AEAD
        private var written: Int = 0
        private var read: Int = 0

        init() throws {
            file = try File.anonymous()
            cipher = try AEAD(.aes256, .ocb, key: Random.secret(32))
        }

        func append(_ piece: [Block]) throws {
            try file.write(cipher.seal(piece, nonce: Self.nonce(written), associatedData: []))
            written += 1
        }

        func next() throws -> Block? {
            guard read < written else { return nil }
            let sealed = try Block(capacity: pieceSize + AEAD.tagSize) { try file.fill($0) }
            defer { read += 1 }
            return try cipher.open([sealed], nonce: Self.nonce(read), associatedData: [])
        }

        private static func nonce(_ index: Int) -> [UInt8] { index.bigEndianBytes(AEAD.Mode.ocb.nonceSize) }
    }
}

extension Resources {
    /// This machine's threads, clock, disk and memory.
    package static let system: Resources = Resources(
        threads: SystemThreads(), clock: SystemClock(), makeSpool: { EncryptedSpool() },
        availableMemory: { Memory.available })
}
