import Primitives
import TestSupport
import Testing

@Suite struct UTF8Tests {
    /// The bytes on both sides of every boundary in RFC 3629's grammar.
    private static let edges: [UInt8] = hex("00 7f 80 8f 90 9f a0 bf c1 c2 df e0 e1 ed ef f0 f1 f4 f5")

    @Test(arguments: ["", "00", "c280", "e0a080", "ed9fbf", "efbfbf", "f0908080", "f48fbfbf"])
    func acceptsText(encoding: String) {
        #expect(secret(hex: encoding).isUTF8)
    }

    @Test(arguments: ["80", "c0af", "c2", "e09f80", "eda080", "e28241", "f08f8080", "f4908080", "f09080", "ff"])
    func refusesWhatIsOverlongASurrogateTooLargeOrCut(encoding: String) {
        #expect(!secret(hex: encoding).isUTF8)
    }

    @Test(arguments: 1...6)
    func aStreamGivesBackWholeCharacters(largest: Int) throws {
        let text = String(repeating: "aü€😀", count: 20)
        var stream = UTF8Stream()
        let parts = chopped(text.bytes, seed: 1, largest: largest).compactMap { stream.characters(adding: $0) }
        #expect(parts.allSatisfy { $0.isUTF8 } && parts.joinedBlock.text == text && stream.isBetweenCharacters)
    }

    @Test func aStreamFailsAsSoonAsNothingCanCompleteIt() {
        let endings: [[UInt8]] = (0...3).flatMap { count in [0x80, 0xBF].map { [UInt8](repeating: $0, count: count) } }
        var viable: [[UInt8]] = [[0x41]]
        for _ in 1...3 {
            let longer: [[UInt8]] = viable.flatMap { start in Self.edges.map { start + [$0] } }
            viable = longer.filter { bytes in endings.contains { String(validating: bytes + $0, as: UTF8.self) != nil }
            }
            let accepted = longer.filter { bytes in
                var stream = UTF8Stream()
                return stream.characters(adding: Block(bytes)) != nil
            }
            #expect(accepted == viable)
        }
    }
}

@Suite struct HexTests {
    @Test func writesUpperCaseAndReadsBothCases() {
        let text = (0..<256).map { String(0x100 + $0, radix: 16, uppercase: true).dropFirst() }.joined()
        #expect(counting(256).hex == text && SecretBytes(counting(256)).hexDigits == text.secret)
        for digits in [text, text.lowercased()] {
            #expect([UInt8](hex: digits) == counting(256))
            #expect(SecretBytes(hexDigits: digits.secret) == SecretBytes(counting(256)))
        }
        #expect([UInt8](hex: "") == [] && [UInt8]().hex.isEmpty && "".secret.hexDigits.isEmpty)
    }

    @Test(arguments: ["0", "abc", "0g", "G0", "/0", ":0", "@0", "`0", "ab ", "ab  ", "ab\0\0", "0x", "é"])
    func refusesAnythingElse(text: String) {
        #expect([UInt8](hex: text) == nil && SecretBytes(hexDigits: text.secret) == nil)
    }
}
