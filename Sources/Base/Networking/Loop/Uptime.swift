import Glibc

/// The clock of all timers here. Setting the date does not move it, and unlike `MonotonicClock` it runs on while the
/// machine sleeps, so that a room's messages do not outlast their time behind a closed lid.
enum Uptime {
    static var now: Duration {
        var moment: timespec = timespec()
        clock_gettime(CLOCK_BOOTTIME, &moment)
        return .seconds(moment.tv_sec) + .nanoseconds(moment.tv_nsec)
    }
}
