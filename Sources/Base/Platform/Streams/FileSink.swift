import Glibc
import Primitives

/// Writes to a file, a pipe or a terminal. Small blocks gather, and go out in one system call with the next large one.
package final class FileSink: Sink {
    private static let threshold: Int = 64 << 10
    private static let mostParts: Int = 32
    private static let tiny: Int = threshold / mostParts

    package let file: File
    private var pending: BlockQueue = BlockQueue()
    private var hasWidenedPipe: Bool = false

    package init(_ file: File) { self.file = file }

    package func write(_ block: Block) throws {
        // A tiny slice is copied so that it does not hold on to the buffer it was cut from.
        pending.append(block.count < Self.tiny ? Block(block) : block)
        guard pending.count >= Self.threshold else { return }
        if !hasWidenedPipe { file.widenPipe() }
        hasWidenedPipe = true
        try finish()
    }

    /// Writes what waits. The file stays open, and more may follow.
    package func finish() throws {
        var parts: [Block] = pending.take(pending.count)
        if parts.count > Self.mostParts { parts = [Array(parts.dropLast()).joinedBlock] + parts.suffix(1) }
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
