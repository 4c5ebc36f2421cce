import Platform
import Primitives
import Testing
import Transparency

@testable import Discovery

@Suite struct SystemPinTests {
    private let key: VerifierKey
    private let witness: VerifierKey

    init() throws {
        key = try VerifierKey(name: "keys.example.org", role: .log, publicKey: [UInt8](repeating: 1, count: 32))
        witness = try VerifierKey(name: "witness", role: .witness, publicKey: [UInt8](repeating: 2, count: 32))
    }

    private func pins(_ text: String) throws -> [PinTerms] { try SystemPins.pins(in: text, of: Path("pins")) }

    @Test func aLineHoldsTheArgumentsOfThePinCommand() throws {
        let text = "# Ours\r\n\r\n HTTPS://Keys.example.org/\t\(key) --witness=\(witness) --domain Example.ORG # staff"
        let expected = PinTerms(
            url: try #require(LogURL("https://keys.example.org")),
            policy: LogPolicy(key: key, witnesses: [witness], quorum: 1), domains: ["example.org"], isFromSystem: true)
        #expect(try pins(text) == [expected])
    }

    @Test func aMistakeNamesItsLine() {
        let start = "https://a.org \(key)"
        for line in [
            "https://a.org", "a.org \(key)", "https://a.org \(witness)", "\(start) --witness \(key)",
            "\(start) --domain",
            "\(start) --domain @a.org", "\(start) --quorum 0", "\(start) --domian a.org", "--", "=",
            "\(start) --domain=",
        ] {
            #expect(#expect(throws: SystemPins.BadLine.self) { try pins("\n" + line) }?.number == 2, "\(line)")
        }
    }

    @Test func aDomainCoversItselfAndThoseBelowIt() throws {
        let terms = try #require(try pins("https://a.org \(key) --domain example.org").first)
        for address in ["a@example.org", "A@EXAMPLE.org", "a@lab.example.org", "a@example.org."] {
            #expect(terms.covers(address))
        }
        for address in ["a@badexample.org", "a@example.org.uk", "example.org@a.org", "a@org"] {
            #expect(!terms.covers(address))
        }
    }
}
