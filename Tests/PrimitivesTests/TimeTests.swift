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
}
