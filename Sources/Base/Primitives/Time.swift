/// A moment, in whole seconds since 1970 UTC. Only `Platform` reads the clock; everything else is told the time.
package struct Time: Sendable, Hashable, Comparable {
    package let seconds: Int

    package init(seconds: Int) { self.seconds = seconds }

    package static func < (left: Time, right: Time) -> Bool { left.seconds < right.seconds }
    package static func + (time: Time, seconds: Int) -> Time { Time(seconds: time.seconds + seconds) }
    package static func - (later: Time, earlier: Time) -> Int { later.seconds - earlier.seconds }
}

extension Time {
    package static let secondsPerDay: Int = 86_400

    /// Midnight UTC on a day of the years 1970 to 9999. Nil if there is no such day.
    package init?(year: Int, month: Int, day: Int) {
        guard (1970...9999).contains(year), (1...12).contains(month) else { return nil }
        let lengths: [Int] = Self.monthLengths(year)
        guard (1...lengths[month - 1]).contains(day) else { return nil }
        let days: Int = Self.days(before: year) + lengths.prefix(month - 1).reduce(0, +) + day - 1
        self.init(seconds: days * Self.secondsPerDay)
    }

    /// `2027-03-01`, in UTC.
    package var date: String {
        var days: Int = max(0, seconds) / Self.secondsPerDay
        var year: Int = 1970 + days / 366
        while Self.days(before: year + 1) <= days { year += 1 }
        days -= Self.days(before: year)
        var month: Int = 1
        for length in Self.monthLengths(year) {
            guard days >= length else { break }
            days -= length
            month += 1
        }
        return "\(year)-\(Self.twoDigits(month))-\(Self.twoDigits(days + 1))"
    }

    /// `2027-03-01 14:05:09 UTC`
    package var dateAndTime: String { "\(date) \(timeOfDay) UTC" }

    /// `2027-03-01T14:05:09Z`
    package var rfc3339: String { "\(date)T\(timeOfDay)Z" }

    private var timeOfDay: String {
        let second: Int = max(0, seconds) % Self.secondsPerDay
        return [second / 3600, second / 60 % 60, second % 60].map(Self.twoDigits).joined(separator: ":")
    }

    private static func days(before year: Int) -> Int {
        func leapYears(through year: Int) -> Int { year / 4 - year / 100 + year / 400 }
        return 365 * (year - 1970) + leapYears(through: year - 1) - leapYears(through: 1969)
    }

    private static func monthLengths(_ year: Int) -> [Int] {
        [31, days(before: year + 1) - days(before: year) - 337, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    }

    private static func twoDigits(_ number: Int) -> String { number < 10 ? "0\(number)" : "\(number)" }
}
