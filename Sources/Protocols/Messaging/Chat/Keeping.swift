import Primitives

/// For how long each side of a chat wants lines to be kept, in seconds. Lines are kept only while the two are equal.
package struct Keeping: Equatable, Sendable {
    /// An hour, six hours, a day, a week and thirty days.
    package static let lifetimes: [Int] = [3600, 21_600, 86_400, 604_800, 2_592_000]

    package private(set) var mine: Int?
    package private(set) var theirs: Int?
    /// What both had agreed on before this side asked for something else. Lines sent under it may be on their way.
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

    /// When a line from the other side expires. Nil, whatever the sender claims, unless this side has agreed to that
    /// lifetime. The sender's clock is believed only as far as a delay could explain it.
    func expiry(ofLineSent sent: Time, lifetime: Int?, at now: Time) -> Time? {
        guard let lifetime, lifetime == agreed ?? former else { return nil }
        return min(max(sent, now + -Int(Timing.patience.components.seconds)), now) + lifetime
    }
}
