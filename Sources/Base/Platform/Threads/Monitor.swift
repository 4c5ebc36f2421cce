import Glibc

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
        let (seconds, attoseconds) = (Duration(reading: CLOCK_MONOTONIC) + timeout).components
        var deadline = timespec(tv_sec: Int(seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
        while pthread_cond_timedwait(condition, mutex, &deadline) == 0, !isReady(state) {}
    }
}
