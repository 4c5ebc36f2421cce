import Primitives

/// The number of seconds for which each side of a chat wants lines to be kept. Lines are kept only while the two
/// requests are equal.
package struct RetentionAgreement: Equatable, Sendable {
    /// The lifetimes on offer: an hour, six hours, a day, a week and thirty days.
    package static let lifetimes: [Int] = [3600, 21_600, 86_400, 604_800, 2_592_000]

    package private(set) var mine: Int?
    package private(set) var theirs: Int?
    /// The lifetime that was agreed before this side asked for another. Lines sent under it may still be in flight.
    private var former: Int?

    init(mine: Int?) { self.mine = mine }

    package var agreed: Int? { mine == theirs ? mine : nil }

    mutating func setMine(_ lifetime: Int?) {
        former = lifetime == nil ? nil : agreed ?? former
        mine = lifetime
    }

    mutating func setTheirs(_ lifetime: Int?) {
        former = nil
        theirs = lifetime
    }

    /// Returns when a line from the other side expires. Whatever the sender claims, that is nil unless this side has
    /// agreed to the lifetime. The sender's clock is believed only as far as a delay could explain it.
    func expiry(ofLineSent sent: Time, lifetime: Int?, at now: Time) -> Time? {
        let permitted: Int? = agreed ?? former
        guard let lifetime, lifetime == permitted else { return nil }
        let earliest: Time = now + -Int(Timing.timeout.components.seconds)
        return min(max(sent, earliest), now) + lifetime
    }
}
