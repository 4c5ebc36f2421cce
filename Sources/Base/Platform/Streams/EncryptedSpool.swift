import Primitives

/// Keeps a short stream in memory, and the rest of a long one in an unnamed file under a key that dies with it.
/// Each piece is authenticated, so that what is released is what was checked.
final class EncryptedSpool: Spool {
    private static let pieceSize: Int = Block.preferredSize

    private let memoryLimit: Int
    private var head: [Block] = []
    private var headCount: Int = 0
    private var waiting: BlockQueue = BlockQueue()
    private var overflow: Overflow?

    init(memoryLimit: Int = 4 << 20) { self.memoryLimit = memoryLimit }

    func write(_ block: Block) throws {
        // A small slice is copied, so that it does not hold on to the buffer that it was cut from.
        waiting.append(block.count < Self.pieceSize / 4 ? Block(block) : block)
        while waiting.count >= Self.pieceSize {
            let piece: [Block] = waiting.take(Self.pieceSize)
            if headCount < memoryLimit {
                head.append(piece.joinedBlock)
                headCount += Self.pieceSize
            } else {
                overflow = try overflow ?? Overflow()
                try overflow?.append(piece)
            }
        }
    }

    func finish() {}

    func replay() throws -> any Source {
        try overflow?.file.rewind()
        return Replay(head: head[...], overflow: overflow, tail: waiting.take(waiting.count)[...])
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
            let count: Int = pieceSize + AEAD.tagSize
            let sealed = try Block(capacity: count) { try file.fill($0) }
            defer { read += 1 }
            return try cipher.open([sealed], nonce: Self.nonce(read), associatedData: [])
        }

        private static func nonce(_ index: Int) -> [UInt8] { index.bigEndianBytes(AEAD.Mode.ocb.nonceSize) }
    }

    private final class Replay: Source {
        private var head: ArraySlice<Block>
        private let overflow: Overflow?
        private var tail: ArraySlice<Block>

        init(head: ArraySlice<Block>, overflow: Overflow?, tail: ArraySlice<Block>) {
            self.head = head
            self.overflow = overflow
            self.tail = tail
        }

        func next() throws -> Block? { try head.popFirst() ?? overflow?.next() ?? tail.popFirst() }
    }
}

extension Resources {
    /// This machine's threads, clock, disk and memory.
    package static let system: Resources = Resources(
        threads: SystemThreads(), clock: SystemClock(), makeSpool: { EncryptedSpool() },
        availableMemory: { Memory.available })
}

private struct SystemClock: WallClock {
    var now: Time { .now }

    func wait(until time: Time) { time.wait() }
}
