import Foundation
import Primitives
import TestSupport
import Testing

@Suite struct Base64Tests {
    func decode(_ text: [UInt8], vectorised: Bool) -> (read: Int, bytes: [UInt8]) {
        var (decoder, read) = (Base64Decoder(vectorised: vectorised), 0)
        let bytes = Block(capacity: text.count + Base64Decoder.slack) {
            let progress = decoder.decode(text, into: $0)
            read = progress.read
            return progress.written
        }
        return (read, bytes.array)
    }

    /// RFC 4648, section 10.
    @Test(arguments: [("", ""), ("f", "Zg=="), ("fo", "Zm8="), ("foo", "Zm9v"), ("foobar", "Zm9vYmFy")])
    func knownAnswers(text: String, digits: String) {
        #expect(Base64.standard.encode(text.bytes) == digits)
        #expect(Base64.standard.decode(digits) == text.bytes)
    }

    @Test func urlSafeHasItsOwnDigitsAndNoPadding() {
        #expect(Base64.urlSafe.encode(hex("FBFF")) == "-_8")
        #expect(Base64.urlSafe.decode("-_8") == hex("FBFF"))
        #expect(Base64.urlSafe.decode("+/8") == nil && Base64.urlSafe.decode("-_8=") == nil)
    }

    @Test(arguments: ["Zg", "Zg=", "Zh==", "Zg===", "Z", "Zm9v\n", "Zm\n9v", " Zm9v", "Zg==Zg==", "-_8=", "Zm9é"])
    func refusesEveryOtherSpelling(digits: String) {
        #expect(Base64.standard.decode(digits) == nil)
    }

    @Test(arguments: [true, false])
    func linesAgreeWithFoundation(vectorised: Bool) {
        var random = SeededRandom(seed: 1)
        for count in Array(1...200) + [10_000] {
            let bytes = random.bytes(count)
            let text = Data(bytes).base64EncodedString(options: [.lineLength64Characters, .endLineWithLineFeed])
            #expect(Base64.lines(bytes, vectorised: vectorised).text == text.trimmingCharacters(in: .newlines) + "\n")
            let wide = Data(bytes).base64EncodedString(options: .lineLength76Characters)
            #expect(decode(text.bytes, vectorised: vectorised).bytes == bytes)
            #expect(decode(wide.bytes, vectorised: vectorised).bytes == bytes)
        }
    }

    @Test func bothPathsStopAtTheSameByte() {
        var random = SeededRandom(seed: 2)
        let clean = Base64.lines(random.bytes(96)).array
        for byte in UInt8.min...UInt8.max {
            for index in [0, 1, 3, 4, 17, 31, 32, 63, 64, 65, 100] {
                var text = clean
                text[index] = byte
                #expect(decode(text, vectorised: true) == decode(text, vectorised: false))
            }
        }
    }
}
