internal import FoundationEssentials
import Primitives

/// FoundationEssentials' JSON, with the checks that input from the network needs.
package struct StrictJSONCoder: JSONCoder {
    private struct Refused: Error {}

    private static let mostLevels: Int = 16
    /// A value costs far more memory than the two bytes that it takes to send one.
    private static let mostValues: Int = 1 << 16
    /// Hashing a name normalizes its combining marks, at a cost that grows with the square of their number.
    private static let longestName: Int = 256

    package init() {}

    package func encode(_ value: some Encodable) throws -> [UInt8] {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        return Array(try encoder.encode(value))
    }

    package func decode<Value: Decodable>(_ type: Value.Type, from bytes: [UInt8]) throws -> Value {
        guard bytes.isUTF8 else { throw Refused() }
        let decoder = JSONDecoder()
        try Self.screen(bytes) { try decoder.decode(String.self, from: Data($0)) }
        return try decoder.decode(type, from: Data(bytes))
    }

    /// Refuses what `JSONDecoder` has no setting against: too many levels or values, a name that is too long or that an
    /// object has twice, and a trailing comma. The rest of the grammar is left to the decoder.
    private static func screen(_ bytes: [UInt8], unquote: (ArraySlice<UInt8>) throws -> String) throws {
        var namesByLevel: [Set<String>] = []
        var valueCount = 1
        var quotedName: ArraySlice<UInt8> = []
        var previous: Unicode.Scalar = " "
        var position = 0
        while position < bytes.count {
            let mark = Unicode.Scalar(bytes[position])
            let end: Int = mark == "\"" ? try endOfString(in: bytes, from: position) : position
            let token: ArraySlice<UInt8> = bytes[position...end]
            position = end + 1
            switch mark {
            case " ", "\t", "\n", "\r": continue
            case "}", "]":
                guard previous != ",", namesByLevel.popLast() != nil else { throw Refused() }
            case ":":
                guard let level = namesByLevel.indices.last, quotedName.count <= Self.longestName + 2,
                    try namesByLevel[level].insert(unquote(quotedName)).inserted
                else { throw Refused() }
                quotedName = []
            case "!"..."~":
                if previous == "{" || previous == "[" || previous == "," {
                    valueCount += 1
                    quotedName = token
                }
                guard valueCount < mostValues, namesByLevel.count < mostLevels else { throw Refused() }
                if mark == "{" || mark == "[" { namesByLevel.append([]) }
            default: throw Refused()
            }
            previous = mark
        }
    }

    /// Returns the position of the quotation mark that closes the string at `start`.
    private static func endOfString(in bytes: [UInt8], from start: Int) throws -> Int {
        var position: Int = start + 1
        while position < bytes.count, bytes[position] >= UInt8(ascii: " ") {
            if bytes[position] == UInt8(ascii: "\"") { return position }
            position += bytes[position] == UInt8(ascii: "\\") ? 2 : 1
        }
        throw Refused()
    }
}
