/// A stage that is read from. One thread uses it at a time.
package protocol Source: AnyObject {
    /// The next bytes, never empty. Nil at the end, and from then on.
    func next() throws -> Block?
}

extension Source {
    /// Writes everything to `sink`, without finishing it.
    package func copy(to sink: any Sink) throws {
        while let block = try next() { try sink.write(block) }
    }

    /// Reads to the end and keeps nothing.
    package func drain() throws {
        while try next() != nil {}
    }

    /// Everything in one block, or nil as soon as there are more than `limit` bytes.
    package func collect(limit: Int) throws -> Block? {
        var parts: [Block] = []
        var count: Int = 0
        while let block = try next() {
            count += block.count
            guard count <= limit else { return nil }
            parts.append(block)
        }
        return parts.joinedBlock
    }
}

/// Bytes in memory, as a source.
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

extension [Block] {
    package var byteCount: Int { reduce(0) { $0 + $1.count } }

    /// The parts as one block, copied only if there are several.
    package var joinedBlock: Block { count == 1 ? self[0] : Block(joining: self) }
}
