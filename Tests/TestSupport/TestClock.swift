import Primitives

/// A clock that stands still, except that waiting moves it at once.
package final class TestClock: WallClock {
    private let time: Locked<Time>

    package init(_ time: Time) { self.time = Locked(time) }

    package var now: Time { time.withLock { $0 } }

    package func wait(until later: Time) { time.withLock { $0 = max($0, later) } }
}
