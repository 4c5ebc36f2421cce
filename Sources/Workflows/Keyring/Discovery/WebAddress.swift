import Primitives

/// The little that is needed of URLs (RFC 3986).
package enum WebAddress {
    /// In lower case.
    package static func scheme(of url: String) -> String { url.prefix { $0 != ":" }.lowercased() }

    /// With its port, and without a user's name and password.
    package static func host(of url: String) -> String {
        let authority: Substring = url.drop { $0 != "/" }.dropFirst(2).prefix { !"/?#".contains($0) }
        return String(authority.split(separator: "@").last ?? "")
    }

    /// Fit for one segment of a path, or one value of a query (section 2.3).
    static func escaping(_ text: String) -> String {
        text.utf8.map { isUnreserved($0) ? String(Unicode.Scalar($0)) : "%" + [$0].hex }.joined()
    }

    static func isLetterOrDigit(_ byte: UInt8) -> Bool {
        let character = Character(Unicode.Scalar(byte))
        return character.isASCII && (character.isLetter || character.isNumber)
    }

    private static func isUnreserved(_ byte: UInt8) -> Bool { isLetterOrDigit(byte) || "-._~".utf8.contains(byte) }
}
