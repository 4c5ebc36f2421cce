import OpenPGP
import Primitives
import Terminal

/// When a key is to expire, as it is typed.
enum Expiry {
    case never
    case at(Time)

    static let expected: String = "a duration such as 3y, a future date such as 2031-03-01 (before 2106), or never"

    /// Nil unless it lies after `now` and within OpenPGP's range of times, which ends in 2106.
    init?(_ text: String, now: Time) {
        guard text.lowercased() != "never" else {
            self = .never
            return
        }
        let last: Int = Time.lastInOpenPGP.seconds
        let time: Time? = Quantity.seconds(text).map { now + min($0, last) } ?? Self.date(text)
        guard let time, time > now, time.seconds <= last else { return nil }
        self = .at(time)
    }

    var time: Time? { if case .at(let time) = self { time } else { nil } }

    private static func date(_ text: String) -> Time? {
        let parts: [Int?] = text.split(separator: "-", omittingEmptySubsequences: false).map { Int($0) }
        guard parts.count == 3, let year = parts[0], let month = parts[1], let day = parts[2] else { return nil }
        return Time(year: year, month: month, day: day)
    }
}
