import Glibc

/// A moment, in whole seconds since 1970 UTC. Only `Platform` reads the clock; everything else is told the time.
package struct Time: Sendable, Hashable, Comparable {
    package static let secondsPerDay: Int = 86_400

    package let seconds: Int

    package init(seconds: Int) { self.seconds = seconds }

    package static func < (left: Time, right: Time) -> Bool { left.seconds < right.seconds }
    package static func + (time: Time, seconds: Int) -> Time { Time(seconds: time.seconds + seconds) }
    package static func - (later: Time, earlier: Time) -> Int { later.seconds - earlier.seconds }

    /// Makes midnight UTC of a day in the years 1970 to 9999. Fails if there is no such day.
    package init?(year: Int, month: Int, day: Int) {
        guard (1970...9999).contains(year), (1...12).contains(month), (1...31).contains(day) else { return nil }
        var fields = tm()
        (fields.tm_year, fields.tm_mon, fields.tm_mday) = (Int32(year - 1900), Int32(month - 1), Int32(day))
        self.init(seconds: timegm(&fields))
        // A day past the end of its month has been carried into the next.
        guard fields.tm_mday == day else { return nil }
    }

    /// Reads `2027-03-01T14:05:09+01:00` or `20270301T130509Z`. The zone is required, and a fraction of a second is
    /// dropped. A date alone is its midnight in UTC. `strptime` would also take fields with too few digits.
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
        var offset = 0
        if !skip("Zz") {
            let sign: Int = rest.first == "-" ? -1 : 1
            guard skip("+-"), let hours = number(2, below: 24) else { return nil }
            offset = sign * (3600 * hours + 60 * (number(2, after: ":", below: 60) ?? 0))
        }
        guard rest.isEmpty else { return nil }
        self = midnight + (3600 * hour + 60 * minute + second - offset)
    }

    /// The day in UTC, as in `2027-03-01`.
    package var date: String { formatted("%F") }

    /// The time for people to read, as in `2027-03-01 14:05:09 UTC`.
    package var dateAndTime: String { formatted("%F %T UTC") }

    /// The time for programs to read, as in `2027-03-01T14:05:09Z`.
    package var rfc3339: String { formatted("%FT%TZ") }

    /// A time before 1970 prints as the start of 1970, and one past glibc's range of years as the end of that range.
    private func formatted(_ format: String) -> String {
        var (time, fields) = (min(max(0, seconds), 1 << 55), tm())
        gmtime_r(&time, &fields)
        return String(unsafeUninitializedCapacity: 40) { text in
            text.withMemoryRebound(to: CChar.self) { $0.baseAddress.map { strftime($0, 40, format, &fields) } ?? 0 }
        }
    }
}
