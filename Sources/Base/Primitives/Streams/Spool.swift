/// Holds a stream of any length until it may be released.
package protocol Spool: Sink {
    /// What was written, from the start. Call it once, after the last `write`.
    func replay() throws -> any Source
}

extension MemorySink: Spool {
    package func replay() -> any Source { MemorySource(contents) }
}
