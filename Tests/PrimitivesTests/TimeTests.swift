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

    @Test(arguments: [
        (Int.min, "1970-01-01T00:00:00Z"), (-1, "1970-01-01T00:00:00Z"), (253_402_300_800, "10000-01-01T00:00:00Z"),
        (Int.max, "1141709097-06-13T06:26:08Z"),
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
