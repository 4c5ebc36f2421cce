/// The clock of one connection to a relay: when it may be read again, and when its time is up.
package struct RelayMeter {
    private var deadline: Duration
    private var isMember: Bool = false
    /// When all that was read would have arrived at the allowed rate.
    private var paidUntil: Duration

    package init(connectedAt now: Duration) {
        deadline = now + RelayLimits.handshake
        paidUntil = now
    }

    package mutating func admitted(at now: Duration) {
        (isMember, deadline) = (true, now + RelayLimits.idle)
    }

    package mutating func dismissed(at now: Duration) {
        (isMember, deadline) = (false, now + RelayLimits.handshake)
    }

    /// Notes what was read, and returns how long to read no more, if that is called for. Only a member gains time
    /// by sending, so a handshake cannot be drawn out.
    package mutating func read(bytes: Int, frames: Int, at now: Duration) -> Duration? {
        if isMember { deadline = now + RelayLimits.idle }
        let cost: Int = bytes + frames * RelayLimits.frameCost
        paidUntil = max(paidUntil, now) + Duration.seconds(cost) / RelayLimits.rate
        let pause: Duration = paidUntil - now - RelayLimits.burst
        return pause > .zero ? pause : nil
    }

    package func isOverdue(at now: Duration) -> Bool { now >= deadline }
}
