import Glibc
import Primitives
import Testing

@Suite struct TimeTests {
    @Test(arguments: [
        (0, "1970-01-01T00:00:00Z"), (951_868_799, "2000-02-29T23:59:59Z"), (1_675_209_600, "2023-02-01T00:00:00Z"),
        (4_294_967_295, "2106-02-07T06:28:15Z"),
    ])
    func printsKnownMoments(seconds: Int, text: String) {
        #expect(Time(seconds: seconds).rfc3339 == text)
    }

    @Test func readsOnlyRealDays() {
        #expect(Time(year: 2023, month: 2, day: 1) == Time(seconds: 1_675_209_600))
        #expect(Time(year: 2028, month: 2, day: 29)?.date == "2028-02-29")
        #expect(Time(year: 2100, month: 2, day: 29) == nil)
        #expect(Time(year: 2027, month: 13, day: 1) == nil)
    }

    /// Noon is far enough from midnight that a time zone's leap seconds cannot change glibc's answer.
    @Test func agreesWithGlibcOnDays() {
        let days: [Int] = Array(0..<1500) + stride(from: 1500, to: 2_932_897, by: 367) + [2_932_896]
        let wrong: [Int] = days.filter { day in
            var noon: Int = day * Time.secondsPerDay + 43_200
            var fields = tm()
            var text = [CChar](repeating: 0, count: 16)
            let size: Int = strftime(&text, text.count, "%F", gmtime_r(&noon, &fields))
            let read = Time(year: Int(fields.tm_year) + 1900, month: Int(fields.tm_mon) + 1, day: Int(fields.tm_mday))
            let printsTheSame: Bool = Time(seconds: noon).date.utf8CString.dropLast().elementsEqual(text.prefix(size))
            return !printsTheSame || read?.seconds != noon - 43_200
        }
        #expect(wrong.isEmpty)
    }

    @Test(arguments: [
        (Int.min, "1970-01-01T00:00:00Z"), (-1, "1970-01-01T00:00:00Z"), (253_402_300_800, "10000-01-01T00:00:00Z"),
        (Int.max, "292277026596-12-04T15:30:07Z"),
    ])
    func printsExtremeMoments(seconds: Int, text: String) {
        #expect(Time(seconds: seconds).rfc3339 == text)
    }

    @Test(arguments: [
        ("2027-03-01", "2027-03-01T00:00:00Z"), ("20270301T130509Z", "2027-03-01T13:05:09Z"),
        ("2027-03-01T14:05:09.75+01:00", "2027-03-01T13:05:09Z"), ("2027-03-01 00:05-0130", "2027-03-01T01:35:00Z"),
        ("2016-12-31t23:59:60z", "2017-01-01T00:00:00Z"), ("9999-12-31", "9999-12-31T00:00:00Z"),
    ])
    func readsISO8601(text: String, moment: String) {
        #expect(Time(iso8601: text)?.rfc3339 == moment)
    }

    @Test(arguments: [
        "", "2027-02-30", "2027-04-31", "2027-00-01", "2027-03-00", "1969-12-31", "2027-3-1", " 2027-03-01",
        "2027-03-01T14:05:09", "2027-03-01T24:00Z", "2027-03-01T14:05:61Z", "2027-03-01T14:05+24", "2027-03-01T14:05Z ",
    ])
    func refusesOtherTexts(text: String) {
        #expect(Time(iso8601: text) == nil)
    }
}
