extension Time {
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
}
