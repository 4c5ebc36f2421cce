/// Numbers with a unit, as they are typed. Anything else, or a value too large for an `Int`, gives nil.
package enum Quantity {
    /// `90s`, `15m`, `12h`, `30d`, `2w` or `3y`, in seconds. A year has 365 days.
    package static func seconds(_ text: String) -> Int? {
        let day: Int = Time.secondsPerDay
        return scaled(text) { ["s": 1, "m": 60, "h": 3600, "d": day, "w": 7 * day, "y": 365 * day][$0] }
    }

    /// `512`, `64K`, `10M`, `2G` or `1T`, in bytes. Units are powers of 1024, in either case; `B` or `iB` may follow.
    package static func bytes(_ text: String) -> Int? {
        scaled(text.lowercased()) { unit in
            if unit.isEmpty || unit == "b" { return 1 }
            guard ["", "b", "ib"].contains(unit.dropFirst()) else { return nil }
            return ["k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40][unit.prefix(1)]
        }
    }

    private static func scaled(_ text: String, by factor: (Substring) -> Int?) -> Int? {
        let digits: Substring = text.prefix { $0.isASCII && $0.isNumber }
        guard let number = Int(digits), let factor = factor(text[digits.endIndex...]) else { return nil }
        let (product, overflows) = number.multipliedReportingOverflow(by: factor)
        return overflows ? nil : product
    }
}
