/// A moment, in whole seconds since 1970 UTC. Only `Platform` reads the clock; everything else is told the time.
package struct Time: Sendable, Hashable, Comparable {
    package let seconds: Int

    package init(seconds: Int) { self.seconds = seconds }

    package static func < (left: Time, right: Time) -> Bool { left.seconds < right.seconds }
    package static func + (time: Time, seconds: Int) -> Time { Time(seconds: time.seconds + seconds) }
    package static func - (later: Time, earlier: Time) -> Int { later.seconds - earlier.seconds }
}

// The calendar is computed here because glibc's `gmtime_r` and `timegm` read the time zone's file, and shift their
// results by its leap seconds, and because `strptime` accepts fields with spaces or too few digits.
extension Time {
    package static let secondsPerDay: Int = 86_400

    /// Makes midnight UTC of a day in the years 1970 to 9999. Fails if there is no such day.
    package init?(year: Int, month: Int, day: Int) {
        guard (1970...9999).contains(year), (1...12).contains(month) else { return nil }
        let lengths: [Int] = Self.monthLengths(year)
        guard (1...lengths[month - 1]).contains(day) else { return nil }
        let days: Int = Self.days(before: year) + lengths.prefix(month - 1).reduce(0, +) + day - 1
        self.init(seconds: days * Self.secondsPerDay)
    }

    /// Reads `2027-03-01T14:05:09+01:00` or `20270301T130509Z`. The zone is required, and a fraction of a second is
    /// dropped. A date alone is its midnight in UTC.
    package init?(iso8601 text: String) {
        var rest: Substring = text[...]
        func skip(_ marks: String) -> Bool {
            guard let first = rest.first, marks.contains(first) else { return false }
            rest.removeFirst()
            return true
        }
        func number(_ width: Int, after separator: String = "", below limit: Int = .max) -> Int? {
            _ = skip(separator)
            let digits: Substring = rest.prefix(width)
            guard digits.count == width, digits.allSatisfy(\.isNumber), let value = Int(digits), value < limit else {
                return nil
            }
            rest = rest.dropFirst(width)
            return value
        }

        guard let year = number(4), let month = number(2, after: "-"), let day = number(2, after: "-"),
            let midnight = Time(year: year, month: month, day: day)
        else { return nil }
        guard !rest.isEmpty else {
            self = midnight
            return
        }

        guard skip("Tt "), let hour = number(2, below: 24), let minute = number(2, after: ":", below: 60) else {
            return nil
        }
        let second: Int = number(2, after: ":", below: 61) ?? 0
        if skip(".,") { rest = rest.drop(while: \.isNumber) }
        var offset: Int = 0
        if !skip("Zz") {
            let sign: Int = rest.first == "-" ? -1 : 1
            guard skip("+-"), let hours = number(2, below: 24) else { return nil }
            offset = sign * (3600 * hours + 60 * (number(2, after: ":", below: 60) ?? 0))
        }
        guard rest.isEmpty else { return nil }
        self = midnight + (3600 * hour + 60 * minute + second - offset)
    }

    /// The day in UTC, as in `2027-03-01`. A time before 1970 prints as the start of 1970.
    package var date: String {
        var days: Int = max(0, seconds) / Self.secondsPerDay
        // Every 400 years have 146,097 days. This guess is never too late, and at most two years too early.
        var year: Int = 1969 + days * 400 / 146_097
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

    /// The time for people to read, as in `2027-03-01 14:05:09 UTC`.
    package var dateAndTime: String { "\(date) \(timeOfDay) UTC" }

    /// The time for programs to read, as in `2027-03-01T14:05:09Z`.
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
        let isLeapYear: Bool = days(before: year + 1) - days(before: year) == 366
        return [31, isLeapYear ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    }

    private static func twoDigits(_ number: Int) -> String { number < 10 ? "0\(number)" : "\(number)" }
}
