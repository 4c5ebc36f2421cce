import CCurlURL
import Glibc

/// The host and the port of a URL of any scheme (RFC 3986), as libcurl reads them.
package struct WebURL: Equatable, Sendable {
    /// The host, with an IPv6 address in brackets. libcurl decodes escapes in it, and respells IP addresses.
    package let host: String
    /// The port, if the URL names one.
    package let port: UInt16?

    /// Returns nil if libcurl refuses `text`, or is not installed.
    package init?(_ text: String) {
        guard !text.utf8.contains(0), let curl = CurlFunctions.shared, let url = curl.makeURL() else { return nil }
        defer { curl.freeURL(url) }
        func part(_ part: CURLUPart) -> String? {
            var value: UnsafeMutablePointer<CChar>?
            return curl.getPart(url, part, &value, 0) == CURLUE_OK ? curl.take(value) : nil
        }
        let flags = UInt32(CURLU_NON_SUPPORT_SCHEME)
        guard curl.setPart(url, CURLUPART_URL, text, flags) == CURLUE_OK,
            let host = part(CURLUPART_HOST)
        else { return nil }
        self.host = host
        port = part(CURLUPART_PORT).flatMap { UInt16($0) }
    }

    /// Returns the host and port of `text` for a message, or all of `text` if it is no URL.
    package static func host(of text: String) -> String {
        guard let url = WebURL(text) else { return text }
        return url.port.map { "\(url.host):\($0)" } ?? url.host
    }

    /// Returns `text` as one segment of a path or one value of a query, or nil if libcurl is not installed.
    package static func escaping(_ text: String) -> String? {
        guard let curl = CurlFunctions.shared, let size = Int32(exactly: text.utf8.count) else { return nil }
        return curl.take(curl.escape(nil, text, size))
    }

    /// A server's URL as a user writes it, to which paths are appended. It has no user, query or fragment.
    ///
    /// Pins are stored under this spelling, so it does not go through libcurl, which rewrites hosts and ports.
    package struct Base: Equatable, Sendable {
        /// The scheme, in lower case.
        package let scheme: String
        package let authority: String
        /// The path, without empty segments or a final slash.
        package let path: String

        package init?(_ text: String, schemes: [String]) {
            guard text.utf8.allSatisfy({ (0x21...0x7E).contains($0) && !"?#@\\".utf8.contains($0) }),
                let scheme = schemes.first(where: { text.lowercased().hasPrefix($0 + "://") })
            else { return nil }
            let rest: Substring = text.dropFirst(scheme.count + "://".count)
            let segments: [Substring] = rest.split(separator: "/")
            guard let authority = segments.first, !rest.hasPrefix("/") else { return nil }
            self.scheme = scheme
            self.authority = String(authority)
            path = segments.dropFirst().map { "/" + $0 }.joined()
        }
    }
}

/// libcurl's functions for URLs. They are loaded on first use, because `cypher` links no network library.
private struct CurlFunctions: Sendable {
    typealias Text = UnsafeMutablePointer<CChar>?

    static let shared: CurlFunctions? = try? CurlFunctions()

    let makeURL: @Sendable @convention(c) () -> OpaquePointer?
    let freeURL: @Sendable @convention(c) (OpaquePointer) -> Void
    let setPart: @Sendable @convention(c) (OpaquePointer, CURLUPart, UnsafePointer<CChar>, UInt32) -> CURLUcode
    let getPart: @Sendable @convention(c) (OpaquePointer, CURLUPart, UnsafeMutablePointer<Text>, UInt32) -> CURLUcode
    let escape: @Sendable @convention(c) (OpaquePointer?, UnsafePointer<CChar>, Int32) -> Text
    private let freeText: @Sendable @convention(c) (Text) -> Void

    private struct NotInstalled: Error {}

    private init() throws {
        guard let library = dlopen("libcurl.so.4", RTLD_NOW) else { throw NotInstalled() }
        func load<Function>(_ name: String) throws -> Function {
            guard let symbol = dlsym(library, name) else { throw NotInstalled() }
            return unsafeBitCast(symbol, to: Function.self)
        }
        makeURL = try load("curl_url")
        freeURL = try load("curl_url_cleanup")
        setPart = try load("curl_url_set")
        getPart = try load("curl_url_get")
        escape = try load("curl_easy_escape")
        freeText = try load("curl_free")
    }

    /// Copies a string that libcurl has allocated, and frees it.
    func take(_ text: Text) -> String? {
        defer { freeText(text) }
        return text.map { String(cString: $0) }
    }
}
