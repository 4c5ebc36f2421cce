import Glibc
import Primitives

/// Reads a file, a pipe or a terminal. Each block is one read, so nothing that has arrived waits for more.
package final class FileSource: Source {
    /// The capacity of a pipe that has not been widened.
    private static let bulkSize: Int = 64 << 10

    package let file: File
    /// The number of bytes that were left to read at the start, if this is a regular file.
    package let size: Int?
    private var isNarrowPipe: Bool
    private var isAtEnd: Bool = false

    package init(_ file: File) throws(SystemError) {
        let status: stat = try file.status()
        guard status.kind != S_IFDIR else { throw SystemError("read \(file.name)", code: EISDIR) }
        self.file = file
        size = status.kind == S_IFREG ? max(0, status.st_size - max(0, lseek(file.descriptor, 0, SEEK_CUR))) : nil
        isNarrowPipe = status.kind == S_IFIFO
    }

    package convenience init(path: String) throws(SystemError) { try self.init(File(path: path)) }

    package func next() throws -> Block? {
        guard !isAtEnd else { return nil }
        let block = try Block(capacity: Block.preferredSize) { try file.read(into: $0) }
        isAtEnd = block.isEmpty
        if isNarrowPipe, block.count >= Self.bulkSize / 2 {
            file.widenPipe()
            isNarrowPipe = false
        }
        // A short read is copied, or a queue of them would hold a whole buffer for each.
        return isAtEnd ? nil : block.count < Self.bulkSize ? Block(block) : block
    }
}

/// Writes to a file, a pipe or a terminal. Small blocks gather, and go out in one system call with the next large one.
package final class FileSink: Sink {
    private static let threshold: Int = 64 << 10
    private static let partLimit: Int = 32
    private static let tinySize: Int = threshold / partLimit

    package let file: File
    private var pending: BlockQueue = BlockQueue()
    private var hasWidenedPipe: Bool = false

    package init(_ file: File) { self.file = file }

    package func write(_ block: Block) throws {
        // A tiny slice is copied so that it does not hold on to the buffer it was cut from.
        pending.append(block.count < Self.tinySize ? Block(block) : block)
        guard pending.count >= Self.threshold else { return }
        if !hasWidenedPipe { file.widenPipe() }
        hasWidenedPipe = true
        try finish()
    }

    /// Writes the pending blocks. The file stays open, and more may follow.
    package func finish() throws {
        var parts: [Block] = pending.take(pending.count)
        if parts.count > Self.partLimit { parts = [Array(parts.dropLast()).joinedBlock] + parts.suffix(1) }
        while !parts.isEmpty {
            var vectors: [iovec] = []
            var unwritten = BlockQueue(parts)
            _ = unwritten.take(try writeOnce(parts[...], after: &vectors))
            parts = unwritten.take(unwritten.count)
        }
    }

    /// Borrows each of `parts` in turn, then writes as much as the file takes.
    private func writeOnce(_ parts: ArraySlice<Block>, after vectors: inout [iovec]) throws -> Int {
        guard let first = parts.first else {
            return try file.transfer("write", when: POLLOUT) { writev(file.descriptor, vectors, Int32(vectors.count)) }
        }
        return try first.withPointer { bytes in
            vectors.append(iovec(iov_base: UnsafeMutableRawPointer(mutating: bytes.start), iov_len: bytes.count))
            return try writeOnce(parts.dropFirst(), after: &vectors)
        }
    }
}

/// Keeps a short stream in memory, and the rest of a long one in unnamed files under a key that dies with it.
/// Each piece is authenticated, so that what is released is what was checked.
final class EncryptedSpool: Spool, Source {
    static let usualMemoryLimit: Int = 4 << 20
    /// With its tag, a piece fills whole pages, which a file system caches with far less work.
    static let pieceSize: Int = Block.preferredSize - AEAD.tagSize

    private let memoryLimit: Int
    private var head: ArraySlice<Block> = []
    private var waiting: BlockQueue = BlockQueue()
    private var overflow: Overflow?

    init(memoryLimit: Int = usualMemoryLimit) { self.memoryLimit = memoryLimit }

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
        try overflow?.rewind()
        return self
    }

    func next() throws -> Block? {
        try head.popFirst() ?? overflow?.next() ?? waiting.take(waiting.contiguousSize).first
    }

    /// The pieces lie in several files. Each is closed once it has been read, so that the output can have its space.
    private final class Overflow {
        private static let fewestPiecesInFile: Int = 128

        /// The files that are not read yet, each with the number of its first piece.
        private var files: [(file: File, start: Int)]
        private let cipher: AEAD
        private var written: Int = 0
        private var read: Int = 0

        init() throws {
            files = [(try File.anonymous(), 0)]
            cipher = try AEAD(.aes256, .ocb, key: Random.secret(32))
        }

        /// The files grow with the stream, so that a terabyte takes 50. One goes on growing if no other can be opened.
        func append(_ piece: [Block]) throws {
            let start: Int = files.last?.start ?? 0
            if written - start == max(Self.fewestPiecesInFile, start / 4), let next = try? File.anonymous() {
                files.append((next, written))
            }
            try files.last?.file.write(cipher.seal(piece, nonce: Self.nonce(written), associatedData: []))
            written += 1
        }

        func rewind() throws { for (file, _) in files { try file.rewind() } }

        func next() throws -> Block? {
            if files.dropFirst().first?.start == read { files.removeFirst() }
            guard read < written, let file = files.first?.file else { return nil }
            let sealed = try Block(capacity: pieceSize + AEAD.tagSize) { try file.fill($0) }
            defer { read += 1 }
            return try cipher.open([sealed], nonce: Self.nonce(read), associatedData: [])
        }

        private static func nonce(_ index: Int) -> [UInt8] { index.bigEndianBytes(AEAD.Mode.ocb.nonceSize) }
    }
}

extension Resources {
    /// This machine's threads, clock, disk and memory.
    package static let system: Resources = system(sharedBy: 1, withThreads: true)

    /// Returns the resources for one of `count` operations that run at once. Their spools share the memory of one.
    package static func system(sharedBy count: Int, withThreads: Bool) -> Resources {
        Resources(
            threads: withThreads ? SystemThreads() : SingleThread(), clock: SystemClock(),
            makeSpool: { EncryptedSpool(memoryLimit: EncryptedSpool.usualMemoryLimit / count) },
            availableMemory: { Memory.available })
    }
}
