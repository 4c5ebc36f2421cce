import Glibc
import Primitives

extension Time {
    /// The wall clock.
    package static var now: Time {
        var moment: timespec = timespec()
        clock_gettime(CLOCK_REALTIME, &moment)
        return Time(seconds: moment.tv_sec)
    }
}
