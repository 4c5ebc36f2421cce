import Glibc

/// What the machine lends to the protocols, which themselves touch no file, thread or clock.
package struct Resources: Sendable {
    package let threads: any Threads
    package var clock: any WallClock
    /// Makes a place for data that must wait.
    package let makeSpool: @Sendable () -> any Spool
    /// Returns the bytes of memory that Argon2 may count on. It is asked just before Argon2 runs.
    package let availableMemory: @Sendable () -> Int

    package init(
        threads: any Threads, clock: any WallClock, makeSpool: @escaping @Sendable () -> any Spool,
        availableMemory: @escaping @Sendable () -> Int
    ) {
        self.threads = threads
        self.clock = clock
        self.makeSpool = makeSpool
        self.availableMemory = availableMemory
    }
}

/// The date and time, as a value that a test can replace.
package protocol WallClock: Sendable {
    var now: Time { get }

    /// Returns once the clock has reached `time`.
    func wait(until time: Time)
}

/// The threads that a caller lends to code that starts none of its own.
package protocol Threads: Sendable {
    /// The number of cores to keep busy.
    var cores: Int { get }

    /// Returns a sink that runs `sink` on another thread, behind a short queue. An error there is thrown by a later
    /// `write`, or by `finish`. The caller must leave `sink` alone until `finish` returns.
    func behind(_ sink: any Sink) -> any Sink

    /// Returns a source that reads `source` on another thread, a few blocks ahead. An error there is thrown after the
    /// blocks that came before it. The caller must leave `source` alone until the end or the error has arrived.
    func ahead(_ source: any Source) -> any Source

    /// Computes `items.map(transform)` on all cores. Throws the error of the first item that failed.
    func map<Item: Sendable, Result: Sendable>(
        _ items: [Item], _ transform: @escaping @Sendable (Item) throws -> Result
    ) throws -> [Result]
}

/// Does everything on the calling thread.
package struct SingleThread: Threads {
    package let cores: Int = 1

    package init() {}

    package func behind(_ sink: any Sink) -> any Sink { sink }
    package func ahead(_ source: any Source) -> any Source { source }

    package func map<Item: Sendable, Result: Sendable>(
        _ items: [Item], _ transform: @escaping @Sendable (Item) throws -> Result
    ) throws -> [Result] {
        try items.map(transform)
    }
}

/// A value behind a POSIX mutex. Swift's `Mutex` is not used, because the thread sanitizer sees false races under it.
package final class Locked<Value>: @unchecked Sendable {
    private let mutex: UnsafeMutablePointer<pthread_mutex_t> = .allocate(capacity: 1)
    /// Without the padding, a `Void` would lie at the address of `mutex`, and the sanitizer would see a race there.
    private var stored: (value: Value, padding: Bool)

    package init(_ value: Value) {
        stored = (value, false)
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    package func withLock<Result>(_ body: (inout Value) throws -> Result) rethrows -> Result {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try body(&stored.value)
    }
}

/// Reads and writes JSON (RFC 8259) for code that `cypher` links. Only `cypher-net` has a coder to lend, because one
/// takes FoundationEssentials, which would slow every start.
package protocol JSONCoder: Sendable {
    func encode(_ value: some Encodable) throws -> [UInt8]
    func decode<Value: Decodable>(_ type: Value.Type, from bytes: [UInt8]) throws -> Value
}
