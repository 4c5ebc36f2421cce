import Platform

/// Where a log is. Plain http will do, since the proofs carry the trust.
package struct LogURL: Equatable, Sendable, CustomStringConvertible {
    package static let expected: String = "a URL that starts with https:// or http://"

    /// With the scheme and the host in lower case, and without a final slash.
    package let description: String

    package init?(_ text: String) {
        guard let url = WebURL.Base(text, schemes: ["https", "http"]) else { return nil }
        description = "\(url.scheme)://\(url.authority.lowercased())\(url.path)"
    }

    static func / (url: LogURL, path: String) -> String { "\(url)/\(path)" }
}
