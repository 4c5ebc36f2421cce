/// Allows units of work at a steady rate, and a burst of them after a pause.
package struct RateLimit: Sendable {
    private let unit: Duration
    private let burst: Int
    /// When all that has been spent would be done at the steady rate.
    private var horizon: Duration = .zero

    package init(perSecond rate: Int, burst: Int) {
        unit = .seconds(1) / rate
        self.burst = burst
    }

    package mutating func spend(_ units: Int, at now: Duration) { horizon = max(horizon, now) + unit * units }

    /// Returns how long it takes until no more than the burst is outstanding.
    package func delay(at now: Duration) -> Duration { max(.zero, horizon - now - unit * burst) }

    /// Returns whether it is as good as new.
    package func isIdle(at now: Duration) -> Bool { horizon <= now }
}
