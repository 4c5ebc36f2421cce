import Glibc
import Primitives

/// Reads a file, a pipe or a terminal. Each block is one read, so nothing that has arrived waits for more.
package final class FileSource: Source {
    /// What a pipe holds unless it is widened.
    private static let bulk: Int = 64 << 10

    package let file: File
    /// How many bytes there were to read at the start, for a regular file.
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
        if isNarrowPipe, block.count >= Self.bulk / 2 {
            file.widenPipe()
            isNarrowPipe = false
        }
        // A short read is copied, or a queue of them would hold a whole buffer for each.
        return isAtEnd ? nil : block.count < Self.bulk ? Block(block) : block
    }
}
