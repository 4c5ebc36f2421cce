import Glibc
import Primitives

/// Spreads long steps over worker threads, while the thread that made this object does for them what only it may do.
///
/// A lock would not be enough for that. Workers take no signals, so job control cannot stop one that reads a terminal.
package final class OwnerThread: Sendable {
    private struct State {
        var isServing: Bool = false
        /// What the workers wait to have done, oldest first.
        var requests: [() -> Void] = []
        var begun: Int = 0
        /// The steps that have ended, and wait for an earlier one.
        var ended: Set<Int> = []
        var finished: Int = 0

        var hasWorkForOwner: Bool { !requests.isEmpty || ended.contains(finished) }
    }

    private static let tickInterval: Duration = .milliseconds(100)

    private let monitor: Monitor<State> = Monitor(State())
    private let owner: pthread_t = pthread_self()
    private let start: ThreadStarter

    package convenience init() { self.init(start: Worker.start) }

    init(start: @escaping ThreadStarter) { self.start = start }

    /// Runs `step` for the numbers below `count` on up to `width` workers, or inline if none can be started. The owner
    /// calls `finish` for each number in order once its step has ended, and `tick` several times a second.
    package func run(
        count: Int, width: Int, step: @escaping @Sendable (Int) -> Void, finish: (Int) -> Void, tick: () -> Void
    ) {
        monitor.withLock { $0 = State(isServing: true) }
        defer { monitor.withLock { $0.isServing = false } }
        let workers: Int = (0..<min(width, count)).count { _ in start { while self.runNext(of: count, step) {} } }
        for index in 0..<count {
            if workers == 0 { _ = runNext(of: count, step) }
            while !serveRequests(until: index) { tick() }
            finish(index)
            monitor.announce { $0.finished += 1 }
            tick()
        }
    }

    /// Returns once every step before `index` has been finished.
    package func waitForTurn(of index: Int) { monitor.wait { $0.finished >= index ? () : nil } }

    /// Runs `body` on the owner's thread, and waits for it.
    fileprivate func perform<Value>(_ body: @escaping () throws -> Value) throws -> Value {
        guard pthread_equal(pthread_self(), owner) == 0, monitor.withLock({ $0.isServing }) else { return try body() }
        let reply: Monitor<Result<Value, any Error>?> = Monitor(nil)
        monitor.announce { state in
            state.requests.append {
                let result = Result(catching: body)
                reply.announce { $0 = result }
            }
        }
        return try reply.wait { $0 }.get()
    }

    /// Returns false if no step is left.
    private func runNext(of count: Int, _ step: (Int) -> Void) -> Bool {
        let claimed: Int? = monitor.withLock { state in
            guard state.begun < count else { return nil }
            state.begun += 1
            return state.begun - 1
        }
        guard let claimed else { return false }
        step(claimed)
        monitor.announce { $0.ended.insert(claimed) }
        return true
    }

    /// Waits a short while for requests and serves them. Returns whether the step `index` has ended.
    private func serveRequests(until index: Int) -> Bool {
        monitor.wait(atMost: Self.tickInterval, until: \.hasWorkForOwner)
        let (requests, hasEnded): ([() -> Void], Bool) = monitor.withLock { state in
            defer { state.requests = [] }
            return (state.requests, state.ended.remove(index) != nil)
        }
        for request in requests { request() }
        return hasEnded
    }
}

/// A value that is not safe for threads. Workers may hold it, because it is used only on its owner's thread.
package struct Confined<Value>: @unchecked Sendable {
    private let value: Value
    private let thread: OwnerThread

    package init(_ value: Value, to thread: OwnerThread) {
        self.value = value
        self.thread = thread
    }

    /// Runs `body` on the owner's thread, and waits for it. What it returns must share no state with the value.
    package func use<Result>(_ body: @escaping (Value) throws -> Result) throws -> Result {
        try thread.perform { try body(value) }
    }
}

/// A function that runs on its owner's thread, once for each key. An error is remembered like an answer.
package final class ConfinedCache<Key: Hashable & Sendable, Value: Sendable>: Sendable {
    private let find: Confined<(Key) throws -> Value>
    private let known: Locked<[Key: Result<Value, any Error>]> = Locked([:])

    package init(on thread: OwnerThread, _ find: @escaping (Key) throws -> Value) {
        self.find = Confined(find, to: thread)
    }

    package func value(for key: Key) throws -> Value {
        if let result = known.withLock({ $0[key] }) { return try result.get() }
        return try find.use { [known] find in
            // Another worker may have asked for the same key meanwhile.
            let result: Result<Value, any Error> = known.withLock { $0[key] } ?? Result { try find(key) }
            known.withLock { $0[key] = result }
            return try result.get()
        }
    }
}
