/// A stage that is read from. One thread uses it at a time.
package protocol Source: AnyObject {
    /// Returns the next bytes, which are never empty. Returns nil at the end, and from then on.
    func next() throws -> Block?
}

extension Source {
    /// Writes everything to `sink`, without finishing it.
    package func copy(to sink: any Sink) throws {
        while let block = try next() { try sink.write(block) }
    }

    /// Reads to the end and keeps nothing.
    package func drain() throws { try copy(to: DiscardingSink()) }

    /// Returns everything in one block, or nil as soon as there are more than `limit` bytes.
    package func collect(limit: Int) throws -> Block? {
        var parts: [Block] = []
        var count = 0
        while let block = try next() {
            count += block.count
            guard count <= limit else { return nil }
            parts.append(block)
        }
        return parts.joinedBlock
    }
}

/// A source of bytes that are in memory.
package final class MemorySource: Source {
    private var remaining: Block

    package init(_ block: Block) { remaining = block }
    package convenience init(_ bytes: [UInt8]) { self.init(Block(bytes)) }

    package func next() -> Block? {
        defer { remaining = remaining.dropFirst(Block.preferredSize) }
        return remaining.isEmpty ? nil : remaining.prefix(Block.preferredSize)
    }
}

/// A source that also writes what it hands on to a sink, which it does not finish.
package final class Tee: Source {
    private let upstream: any Source
    private let copy: any Sink

    package init(_ upstream: any Source, copyingTo copy: any Sink) {
        self.upstream = upstream
        self.copy = copy
    }

    package func next() throws -> Block? {
        guard let block = try upstream.next() else { return nil }
        try copy.write(block)
        return block
    }
}

/// A source from which a caller can read a given number of bytes, or look ahead.
package final class BufferedSource: Source {
    private let upstream: any Source
    /// The blocks that were read from upstream but not yet handed on, the next one last.
    private var pending: [Block] = []

    package init(_ upstream: any Source) { self.upstream = upstream }

    package func next() throws -> Block? {
        try pending.popLast() ?? upstream.next()
    }

    /// Returns at most `limit` of the next bytes. `limit` must be positive.
    package func next(upTo limit: Int) throws -> Block? {
        guard let block = try next() else { return nil }
        unread(block.dropFirst(limit))
        return block.prefix(limit)
    }

    /// Reads `count` bytes, or fewer at the end, in the blocks that they came in. Memory is used only for bytes that
    /// arrive, so `count` may be untrusted.
    package func parts(_ count: Int) throws -> [Block] {
        var parts: [Block] = []
        var missing: Int = count
        while missing > 0, let block = try next(upTo: missing) {
            parts.append(block)
            missing -= block.count
        }
        return parts
    }

    /// Reads `count` bytes, or fewer at the end.
    package func read(_ count: Int) throws -> Block {
        try parts(count).joinedBlock
    }

    /// Returns what `read(count)` would, and leaves the bytes to be read again.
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
