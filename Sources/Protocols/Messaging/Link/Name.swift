import Primitives

/// A display name of letters, digits, `-_.'` and single spaces between them. It proves nothing.
package struct Name: Hashable, Sendable, CustomStringConvertible {
    /// The largest size of a name, in bytes of UTF-8.
    package static let limit: Int = 32
    package static let host: Name = Name(unchecked: "host")
    package static let guest: Name = Name(unchecked: "guest")

    package let description: String

    package init?(_ text: String) {
        let words: [Substring] = text.split(separator: " ", omittingEmptySubsequences: false)
        guard text.utf8.count <= Self.limit,
            words.allSatisfy({ !$0.isEmpty && $0.unicodeScalars.allSatisfy(Self.allows) })
        else { return nil }
        description = text
    }

    init(reading cursor: inout Cursor) throws {
        guard let name = Name(String(decoding: try cursor.field(lengthWidth: 1), as: UTF8.self)) else {
            throw FrameError.malformed
        }
        self = name
    }

    private init(unchecked text: String) { description = text }

    var encoded: [UInt8] { Array(description.utf8).prefixed(lengthWidth: 1) }

    /// Compares without regard to case, since a reader takes such names for the same.
    package func matches(_ text: String) -> Bool { description.lowercased() == text.lowercased() }

    /// Returns this name if it is free, or else the first free one of `NAME-2`, `NAME-3` and so on.
    package func distinct(from taken: [Name]) -> Name {
        var (candidate, number): (String, Int) = (description, 1)
        while taken.contains(where: { $0.matches(candidate) }) {
            number += 1
            var stem: String = description
            while "\(stem)-\(number)".utf8.count > Self.limit { stem.unicodeScalars.removeLast() }
            candidate = "\(stem)-\(number)"
        }
        return Name(unchecked: candidate)
    }

    private static func allows(_ scalar: Unicode.Scalar) -> Bool {
        guard !scalar.properties.isDefaultIgnorableCodePoint else { return false }
        switch scalar.properties.generalCategory {
        case .uppercaseLetter, .lowercaseLetter, .titlecaseLetter, .otherLetter, .modifierLetter, .decimalNumber,
            .nonspacingMark, .spacingMark:
            return true
        default: return "-_.'".unicodeScalars.contains(scalar)
        }
    }
}
