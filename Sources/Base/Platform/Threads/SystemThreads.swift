import CLinux
import Glibc
import Primitives

/// The system's threads. Small jobs start none, and a job runs inline if no thread can be started.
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

    /// The number of cores that we may run on, or fewer if a container's quota allows fewer.
    package var cores: Int { Self.usableCores }

    package func behind(_ sink: any Sink) -> any Sink { WriteBehindSink(sink, start: start) }
    package func ahead(_ source: any Source) -> any Source { ReadAheadSource(source, start: start) }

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

/// Threads that help with parallel loops. They start when first needed and then stay.
///
/// The calling thread works on its own loop too, and waits only for steps that are already running. So loops may nest,
/// come from several threads, or find no helper at all.
final class WorkerPool: Sendable {
    private final class Loop {
        let count: Int
        /// Returns false to leave out the steps that have not begun.
        let step: @Sendable (Int) -> Bool
        var next: Int = 0
        var running: Int = 0

        init(count: Int, step: @escaping @Sendable (Int) -> Bool) {
            self.count = count
            self.step = step
        }

        func claim() -> Int? {
            guard next < count else { return nil }
            running += 1
            next += 1
            return next - 1
        }
    }

    /// The lock on this state also guards the counters of each loop.
    private struct State {
        var loops: [Loop] = []
        var helpers: Int = 0
    }

    private let monitor: Monitor<State> = Monitor(State())
    private let start: ThreadStarter

    init(start: @escaping ThreadStarter) { self.start = start }

    /// Runs `step` for the numbers below `count`, beginning them in order, on up to `width` threads.
    func run(count: Int, width: Int, step: @escaping @Sendable (Int) -> Bool) {
        let loop = Loop(count: count, step: step)
        monitor.announce { state in
            state.loops.append(loop)
            while state.helpers < min(width, count) - 1, start({ self.help() }) { state.helpers += 1 }
        }
        while let index = monitor.withLock({ _ in loop.claim() }) { perform(index, of: loop) }
        monitor.wait { state in loop.running == 0 ? state.loops.removeAll { $0 === loop } : nil }
    }

    private func help() {
        while true {
            let (loop, index) = monitor.wait { state in
                state.loops.last { $0.next < $0.count }.flatMap { loop in loop.claim().map { (loop, $0) } }
            }
            perform(index, of: loop)
        }
    }

    private func perform(_ index: Int, of loop: Loop) {
        let continues: Bool = loop.step(index)
        let isDone: Bool = monitor.withLock { _ in
            if !continues { loop.next = loop.count }
            loop.running -= 1
            return loop.running == 0 && loop.next == loop.count
        }
        if isDone { monitor.wake() }
    }
}

/// Starts a thread for some work, and says whether it could.
typealias ThreadStarter = @Sendable (_ work: @escaping () -> Void) -> Bool

/// A thread that nobody joins, so it cannot hold up the end of the process. It takes no signals.
final class Worker {
    private let work: () -> Void

    private init(_ work: @escaping () -> Void) { self.work = work }

    /// Returns whether the thread started. The caller must not touch what `work` captures again without a lock.
    static func start(_ work: @escaping () -> Void) -> Bool {
        let worker: Unmanaged<Worker> = .passRetained(Worker(work))
        var thread = pthread_t()
        let code: Int32 = withSignalsBlocked {
            pthread_create(
                &thread, nil,
                { context in
                    if let context { Unmanaged<Worker>.fromOpaque(context).takeRetainedValue().work() }
                    return nil
                }, worker.toOpaque())
        }
        if code == 0 { pthread_detach(thread) } else { worker.release() }
        return code == 0
    }
}

/// State behind a POSIX mutex, with a condition to wait on. The thread sanitizer understands both.
final class Monitor<State>: @unchecked Sendable {
    private let mutex: UnsafeMutablePointer<pthread_mutex_t> = .allocate(capacity: 1)
    private let condition: UnsafeMutablePointer<pthread_cond_t> = .allocate(capacity: 1)
    private var state: State

    init(_ state: State) {
        self.state = state
        var attributes = pthread_condattr_t()
        pthread_condattr_init(&attributes)
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC)
        pthread_cond_init(condition, &attributes)
        pthread_condattr_destroy(&attributes)
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        pthread_cond_destroy(condition)
        pthread_mutex_destroy(mutex)
        condition.deallocate()
        mutex.deallocate()
    }

    func withLock<Result>(_ body: (inout State) throws -> Result) rethrows -> Result {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try body(&state)
    }

    /// Changes the state and wakes the waiting threads.
    func announce(_ change: (inout State) -> Void) {
        withLock(change)
        wake()
    }

    func wake() { pthread_cond_broadcast(condition) }

    /// Tries `attempt` now and after each wake-up, until it gives a result.
    func wait<Result>(for attempt: (inout State) throws -> Result?) rethrows -> Result {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        while true {
            if let result = try attempt(&state) { return result }
            pthread_cond_wait(condition, mutex)
        }
    }

    /// Returns once `isReady` is true, or when `timeout` has passed.
    func wait(atMost timeout: Duration, until isReady: (State) -> Bool) {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        guard !isReady(state) else { return }
        // A condition variable cannot wait on the clock that `MonotonicClock` reads.
        var deadline = timespec(Duration(reading: CLOCK_MONOTONIC) + timeout)
        while pthread_cond_timedwait(condition, mutex, &deadline) == 0, !isReady(state) {}
    }
}
