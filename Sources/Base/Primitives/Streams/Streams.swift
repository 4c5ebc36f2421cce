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

    package func next() throws -> Block? { try pending.popLast() ?? upstream.next() }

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
    package func read(_ count: Int) throws -> Block { try parts(count).joinedBlock }

    /// Returns what `read(count)` would, and leaves the bytes to be read again.
    package func peek(_ count: Int) throws -> Block {
        let block: Block = try read(count)
        unread(block)
        return block
    }

    /// Puts bytes back, to be read next.
    package func unread(_ block: Block) { if !block.isEmpty { pending.append(block) } }
}

/// A stage that is written to. One thread uses it at a time.
package protocol Sink: AnyObject {
    /// Takes the next bytes. The sink may keep the block.
    func write(_ block: Block) throws
    /// Writes what is held back and finishes the next stage. It is never called after an error.
    func finish() throws
}

extension Sink {
    package func write(bytes: [UInt8]) throws { try write(Block(bytes)) }
    package func write(text: String) throws { try write(bytes: Array(text.utf8)) }
}

/// Collects a stream in memory.
package final class MemorySink: Spool {
    private var parts: [Block] = []

    package init() {}

    package var contents: Block { parts.joinedBlock }

    package func write(_ block: Block) { parts.append(block) }
    package func finish() {}
    package func replay() -> any Source { MemorySource(contents) }
}

package final class DiscardingSink: Sink {
    package init() {}
    package func write(_ block: Block) {}
    package func finish() {}
}

/// Passes data on but keeps the next stage open, for a part of a longer stream.
package final class UnfinishedSink: Sink {
    private let next: any Sink

    package init(_ next: any Sink) { self.next = next }

    package func write(_ block: Block) throws { try next.write(block) }
    package func finish() {}
}

/// Holds a stream of any length until it may be released.
package protocol Spool: Sink {
    /// Returns what was written, from the start. Call it once, after the last `write`.
    func replay() throws -> any Source
}

/// Bytes that wait to be cut into pieces of another size. Nothing is copied.
package struct BlockQueue {
    /// The oldest blocks, the next one last. Two stacks keep the time linear however small the blocks are.
    private var front: [Block] = []
    private var back: [Block] = []
    /// The number of bytes in the queue.
    package private(set) var count: Int = 0

    package init(_ parts: [Block] = []) { for part in parts { append(part) } }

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
