/// Bytes that wait to be cut into pieces of another size. Nothing is copied.
package struct BlockQueue {
    /// The oldest blocks, the next one last. Two stacks keep the time linear however small the blocks are.
    private var front: [Block] = []
    private var back: [Block] = []
    /// The number of bytes in the queue.
    package private(set) var count: Int = 0

    package init(_ parts: [Block] = []) {
        for part in parts { append(part) }
    }

    /// The number of bytes at the front that lie in one block.
    package var contiguousSize: Int { (front.last ?? back.first)?.count ?? 0 }

    package mutating func append(_ block: Block) {
        guard !block.isEmpty else { return }
        back.append(block)
        count += block.count
    }

    /// Removes the first `limit` bytes, or all if there are fewer.
    package mutating func take(_ limit: Int) -> [Block] {
        var parts: [Block] = []
        var missing: Int = limit
        while missing > 0, let block = removeFirst() {
            parts.append(block.prefix(missing))
            if block.count > missing { front.append(block.dropFirst(missing)) }
            missing -= block.count
        }
        count -= parts.totalSize
        return parts
    }

    private mutating func removeFirst() -> Block? {
        if front.isEmpty {
            swap(&front, &back)
            front.reverse()
        }
        return front.popLast()
    }
}

extension [Block] {
    package var totalSize: Int { reduce(0) { $0 + $1.count } }

    /// The parts as one block. They are copied only if there are several.
    package var joinedBlock: Block { count == 1 ? self[0] : Block(joining: self) }
}
