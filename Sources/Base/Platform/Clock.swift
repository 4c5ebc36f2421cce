import Glibc
import Primitives

extension Time {
    /// The wall clock.
    package static var now: Time {
        var moment: timespec = timespec()
        clock_gettime(CLOCK_REALTIME, &moment)
        return Time(seconds: moment.tv_sec)
    }

    /// Returns once the wall clock has reached this time. GnuPG reads a coarser clock, which lags by up to a tick.
    package func wait() {
        var moment: timespec = timespec(tv_sec: seconds, tv_nsec: 20_000_000)
        while clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &moment, nil) == EINTR {}
    }
}

/// A clock for measuring how long something takes. Setting the date does not move it.
package enum MonotonicClock {
    /// The time since some fixed moment.
    package static var now: Duration {
        var moment: timespec = timespec()
        clock_gettime(CLOCK_MONOTONIC, &moment)
        return .seconds(moment.tv_sec) + .nanoseconds(moment.tv_nsec)
    }
}
