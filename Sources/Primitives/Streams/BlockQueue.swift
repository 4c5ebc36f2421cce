/// Bytes that wait to be cut into pieces of another size. Nothing is copied.
package struct BlockQueue {
    private var blocks: [Block] = []
    /// How many bytes wait.
    package private(set) var count: Int = 0

    package init(_ parts: [Block] = []) {
        for part in parts { append(part) }
    }

    /// How many bytes at the front lie in one block.
    package var contiguousCount: Int { blocks.first?.count ?? 0 }

    package mutating func append(_ block: Block) {
        guard !block.isEmpty else { return }
        blocks.append(block)
        count += block.count
    }

    /// Removes the first `limit` bytes, or all if there are fewer.
    package mutating func take(_ limit: Int) -> [Block] {
        var parts: [Block] = []
        var missing: Int = limit
        for block in blocks {
            guard block.count <= missing else { break }
            parts.append(block)
            missing -= block.count
        }
        blocks.removeFirst(parts.count)
        if missing > 0, let block = blocks.first {
            parts.append(block.prefix(missing))
            blocks[0] = block.dropFirst(missing)
        }
        count -= parts.byteCount
        return parts
    }
}
