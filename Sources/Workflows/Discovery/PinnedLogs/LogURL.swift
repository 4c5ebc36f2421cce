import Platform

/// Where a log is. Plain http will do, since the proofs carry the trust.
package struct LogURL: Equatable, Sendable, CustomStringConvertible {
    package static let expected: String = "a URL that starts with https:// or http://"

    /// With the scheme and the host in lower case, and without a final slash.
    package let description: String

    package init?(_ text: String) {
        let (scheme, host): (String, String) = (WebAddress.scheme(of: text), WebAddress.host(of: text))
        let rest: Substring = text.dropFirst(scheme.count)
        guard ["https", "http"].contains(scheme), rest.hasPrefix("://" + host), !host.isEmpty,
            text.utf8.allSatisfy({ (0x21...0x7E).contains($0) && !"?#@\\".utf8.contains($0) })
        else { return nil }
        let path: [String] = rest.dropFirst(3 + host.count).split(separator: "/").map(String.init)
        description = ([scheme + "://" + host.lowercased()] + path).joined(separator: "/")
    }

    static func / (url: LogURL, path: String) -> String { "\(url)/\(path)" }
}
