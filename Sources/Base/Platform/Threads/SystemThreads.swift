import CLinux
import Primitives

/// Real threads. Small work starts none, and work for which none can be started is done inline.
package struct SystemThreads: Threads {
    private static let sharedPool: WorkerPool = WorkerPool(start: Worker.start)
    private static let usableCores: Int = max(1, min(affinity, ControlGroups(read: kernelFile).cores ?? Int.max))

    private let start: ThreadStarter
    private let pool: WorkerPool

    package init() {
        start = Worker.start
        pool = Self.sharedPool
    }

    init(start: @escaping ThreadStarter) {
        self.start = start
        pool = WorkerPool(start: start)
    }

    /// The cores that we may run on, or fewer if a container's quota pays for fewer.
    package var cores: Int { Self.usableCores }

    package func behind(_ sink: any Sink) -> any Sink { BehindSink(sink, start: start) }
    package func ahead(_ source: any Source) -> any Source { AheadSource(source, start: start) }

    package func map<Item: Sendable, Output: Sendable>(
        _ items: [Item], _ transform: @escaping @Sendable (Item) throws -> Output
    ) throws -> [Output] {
        guard items.count > 1, cores > 1 else { return try items.map(transform) }
        let outcomes: Locked<[Result<Output, any Error>?]> = Locked(Array(repeating: nil, count: items.count))
        pool.run(count: items.count, width: cores) { index in
            let outcome: Result<Output, any Error> = Result { try transform(items[index]) }
            outcomes.withLock { $0[index] = outcome }
            return if case .success = outcome { true } else { false }
        }
        // Items are left out only after one that failed, whose error comes first.
        return try outcomes.withLock { try $0.compactMap { $0 }.map { try $0.get() } }
    }

    private static var affinity: Int {
        var mask = [UInt](repeating: 0, count: 128)
        return cypher_get_affinity(&mask, mask.count) < 0 ? 1 : mask.reduce(0) { $0 + $1.nonzeroBitCount }
    }
}
