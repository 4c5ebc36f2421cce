import Foundation
import TestSupport
import Testing

/// How a command ended.
struct Outcome {
    /// As a shell reports it: 128 plus the number of a fatal signal.
    let status: Int32
    let output: [UInt8]
    let errors: String

    var text: String { output.text }
    /// The output without its final line end.
    var line: String { text.trimmingCharacters(in: .newlines) }

    func json<Value: Decodable>(as type: Value.Type = Value.self) throws -> Value {
        try JSONDecoder().decode(type, from: Data(output))
    }

    @discardableResult
    func succeeded(at place: SourceLocation = #_sourceLocation) throws -> Outcome {
        try #require(status == 0, "\(errors)", sourceLocation: place)
        return self
    }

    /// Expects no output, one line with the cause, a hint at the end, and each of `phrases` somewhere in them.
    func expectRefusal(_ expected: Int32, _ phrases: String..., at place: SourceLocation = #_sourceLocation) {
        let lines = errors.split(separator: "\n")
        #expect(status == expected, "\(errors)", sourceLocation: place)
        #expect(output.count == 0, sourceLocation: place)
        #expect(lines.count { $0.hasPrefix("error: ") } == 1, "\(errors)", sourceLocation: place)
        #expect(lines.last?.hasPrefix("hint: ") == true, "\(errors)", sourceLocation: place)
        for phrase in phrases { #expect(errors.contains(phrase), sourceLocation: place) }
    }
}
