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
