/// A source that can be read by the byte count, and looked into before it is read.
package final class BufferedSource: Source {
    private let upstream: any Source
    /// Read from upstream but not yet handed on, the next block last.
    private var pending: [Block] = []

    package init(_ upstream: any Source) { self.upstream = upstream }

    package func next() throws -> Block? {
        try pending.popLast() ?? upstream.next()
    }

    /// The next bytes, no more than `limit`, which is positive.
    package func next(upTo limit: Int) throws -> Block? {
        guard let block = try next() else { return nil }
        unread(block.dropFirst(limit))
        return block.prefix(limit)
    }

    /// `count` bytes in the pieces they came in, or fewer at the end. Memory follows the data, not the claim.
    package func parts(_ count: Int) throws -> [Block] {
        var parts: [Block] = []
        var missing: Int = count
        while missing > 0, let block = try next(upTo: missing) {
            parts.append(block)
            missing -= block.count
        }
        return parts
    }

    /// `count` bytes, or fewer at the end.
    package func read(_ count: Int) throws -> Block {
        try parts(count).joinedBlock
    }

    /// What `read(count)` would return, left in place.
    package func peek(_ count: Int) throws -> Block {
        let block: Block = try read(count)
        unread(block)
        return block
    }

    /// Puts bytes back, to be read next.
    package func unread(_ block: Block) {
        if !block.isEmpty { pending.append(block) }
    }
}
