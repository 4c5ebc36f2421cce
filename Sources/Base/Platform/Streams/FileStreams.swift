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

    package convenience init(path: String) throws(SystemError) {
        try self.init(File(path: path))
    }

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
