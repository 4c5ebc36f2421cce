import Foundation
import Terminal
import Testing

@Suite struct TextTests {
    @Test func whatCouldMisleadIsSpelledOut() {
        let controls = "a\r\n\t\u{1B}[m\u{7F}\u{9B}"
        #expect(DisplayText(controls).string == #"a\r\n\t\u{1B}[m\u{7F}\u{9B}"#)
        let invisible = "\u{202E}\u{2066}\u{61C}\u{200B}\u{2028}\u{3164}\u{E0041}"
        #expect(DisplayText(invisible).string == #"\u{202E}\u{2066}\u{61C}\u{200B}\u{2028}\u{3164}\u{E0041}"#)
        let harmless = "Zoe\u{308} 山田 שלום ❤️"
        #expect(DisplayText(harmless).string == harmless)
    }

    @Test func literalsAreTrustedAndEveryKindOfValueIsEscaped() {
        struct Described: CustomStringConvertible { let description = "\u{1B}]0;" }
        struct Streamed: TextOutputStreamable {
            func write(to target: inout some TextOutputStream) { target.write("\r") }
        }
        let name = "Eve\nGood signature"
        let text: DisplayText = "\(name)\n\(name.prefix(4))\t\(Described()) \(Streamed()) \(7)"
        #expect(text.string == "Eve\\nGood signature\nEve\\n\t\\u{1B}]0; \\r 7")
    }

    @Test func displayTextIsNeverEscapedAgain() {
        let name = "\u{202E}"
        let inner: DisplayText = "\u{1B}[1m\(name)\n"
        let expected = "\u{1B}[1m\\u{202E}\n"
        #expect(DisplayText("<\(inner)>").string == "<\(expected)>")
        #expect((inner + inner).string == expected + expected)
        #expect([inner, inner].joined(separator: "\t").string == expected + "\t" + expected)
        #expect(Table([[inner]]).lines() == [inner])
    }

    @Test(arguments: [
        ("abc", 3), ("e\u{301}", 1), ("山田", 4), ("🔑", 2), ("\u{1112}\u{1161}", 2), ("\u{1B}[1mab\u{1B}[0m", 2),
    ])
    func displayWidth(text: String, width: Int) {
        #expect(text.displayWidth == width)
    }

    @Test func wrappingNeverBreaksAWord() {
        #expect("a bb  ccc 0123456789 山田 山".wrapped(to: 6) == ["a bb", "ccc", "0123456789", "山田", "山"])
        #expect("".wrapped(to: 6) == [])
    }

    @Test func tablesLineUp() {
        var table = Table([["山田", "1", "x"]])
        table.add("Ann", "22", "")
        table.add()
        #expect(table.lines(indent: 1) == [" 山田  1   x", " Ann   22", ""])
    }

    @Test func jsonKeepsItsOrder() {
        let value: JSON = ["z": [1, true, JSON(String?.none)], "a": [:], "m": [], "s": "\"\\\n\u{202E}é"]
        let expected = """
            {
              "z": [
                1,
                true,
                null
              ],
              "a": {},
              "m": [],
              "s": "\\"\\\\\\u000a\\u202eé"
            }
            """
        #expect(value.text == expected)
    }

    @Test func anotherParserReadsOurStringsBack() throws {
        let values: [UInt32] = Array(0..<0x400) + Array(0x2000..<0x2070) + [0x1F511, 0xE0041, 0x10FFFF]
        let text = String(String.UnicodeScalarView(values.compactMap(Unicode.Scalar.init)))
        let decoded = try JSONDecoder().decode([String].self, from: Data(JSON([text]).text.utf8))
        #expect(decoded.map { Array($0.utf8) } == [Array(text.utf8)])
    }
}
