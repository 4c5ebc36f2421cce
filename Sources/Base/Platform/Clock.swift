import Glibc
import Primitives

extension Time {
    /// The wall clock.
    package static var now: Time { Time(seconds: Int(Duration(reading: CLOCK_REALTIME).components.seconds)) }
}

struct SystemClock: WallClock {
    var now: Time { .now }

    /// Waits a little longer, because GnuPG reads a coarser clock, which lags by up to a tick.
    func wait(until time: Time) {
        var moment = timespec(tv_sec: time.seconds, tv_nsec: 20_000_000)
        while clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &moment, nil) == EINTR {}
    }
}

/// The clock for durations and timers. Setting the date does not move it, and it runs on while the machine sleeps.
/// Swift's `ContinuousClock` is the same clock, but would link the concurrency runtime and Dispatch.
package enum MonotonicClock {
    /// The time since the machine started.
    package static var now: Duration { Duration(reading: CLOCK_BOOTTIME) }
}

/// The monotonic clock and a way to sleep, as a value that a test can replace.
package protocol Waiting {
    var now: Duration { get }

    func wait(_ duration: Duration)
}

package struct SystemTimer: Waiting {
    package init() {}

    package var now: Duration { MonotonicClock.now }

    package func wait(_ duration: Duration) {
        var moment = timespec(now + duration)
        while clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &moment, nil) == EINTR {}
    }
}

extension timespec {
    init(_ duration: Duration) {
        let (seconds, attoseconds) = duration.components
        self.init(tv_sec: Int(seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
    }
}

extension Duration {
    init(reading clock: clockid_t) {
        var moment = timespec()
        clock_gettime(clock, &moment)
        self = .seconds(moment.tv_sec) + .nanoseconds(moment.tv_nsec)
    }
}
