import Primitives

/// A section's data as its reader sees it. An error is thrown again on each later call, so that damaged input never
/// seems to end well. Decoding moves to another thread once the data has proved to be long.
final class SectionSource: Source {
    private var source: any Source
    private var threads: (any Threads)?
    private var count: Int = 0
    private var outcome: Result<Void, any Error>?

    init(_ source: any Source, threads: (any Threads)? = nil) {
        self.source = source
        self.threads = threads
    }

    func next() throws -> Block? {
        guard try outcome?.get() == nil else { return nil }
        if count > 4 * Block.preferredSize, let threads = threads.take() { source = threads.ahead(source) }
        do {
            let block: Block? = try source.next()
            if let block { count += block.count } else { outcome = .success(()) }
            return block
        } catch {
            outcome = .failure(error)
            throw error
        }
    }
}
