import CCurlURL
import Glibc
import Primitives

/// An HTTP client that is lent to the workflows, which open no socket themselves.
package protocol HTTPClient: AnyObject {
    /// The coder for bodies in JSON.
    var json: any JSONCoder { get }
    /// Follows redirects, but never from https to http. Any final status is a response, not an error.
    func send(_ request: HTTPRequest) throws(HTTPError) -> HTTPResponse
}

extension HTTPClient {
    /// `limit` is the most bytes that the answer may have.
    package func get(_ url: String, limit: Int) throws(HTTPError) -> HTTPResponse {
        try send(HTTPRequest(url: url, limit: limit))
    }

    package func post(_ body: [UInt8], as type: String, to url: String, limit: Int) throws(HTTPError) -> HTTPResponse {
        try send(HTTPRequest(url: url, content: (type, body), limit: limit))
    }
}

package struct HTTPRequest: Sendable {
    package var url: String
    /// The body of a POST with its media type, or nil for a GET.
    package var content: (type: String, body: [UInt8])?
    package let limit: Int
    /// Whether a `PoliteClient` keeps such requests to the few a second that public servers allow.
    let isPaced: Bool

    package init(url: String, content: (type: String, body: [UInt8])? = nil, limit: Int, isPaced: Bool = true) {
        self.url = url
        self.content = content
        self.limit = limit
        self.isPaced = isPaced
    }
}

package struct HTTPResponse: Sendable {
    /// The URL that answered, after any redirects.
    package let url: String
    package let status: Int
    package let body: [UInt8]
    /// The seconds for which the server asks to be left alone (RFC 9110, 10.2.3).
    package let retryAfter: Int?

    package init(url: String, status: Int, body: [UInt8], retryAfter: Int? = nil) {
        self.url = url
        self.status = status
        self.body = body
        self.retryAfter = retryAfter
    }

    /// Returns the body. Any status but 200 throws.
    package func requiredBody() throws(HTTPError) -> [UInt8] {
        guard status == 200 else { throw HTTPError(.status(status), at: url) }
        return body
    }

    /// Returns the body, or nil if the server has no such file. Any other status throws.
    package func bodyIfFound() throws(HTTPError) -> [UInt8]? {
        switch status {
        case 200: body
        case 404, 410: nil
        default: throw HTTPError(.status(status), at: url)
        }
    }
}

/// Why a request got no usable answer. The URL may be one that a server chose.
package struct HTTPError: Error, Equatable, CustomStringConvertible {
    package enum Reason: Equatable, Sendable {
        /// The name has no address.
        case unknownHost
        /// The proxy could not get through, and does not say whether the name has an address.
        case beyondProxy
        case proxy(String)
        case failed(String)
        case timedOut
        /// TLS did not show the server to be the one that was meant.
        case untrusted(String)
        case tooLarge(limit: Int)
        case unsafeRedirect(to: String)
        case tooManyRedirects
        case status(Int)
        /// The host is an onion name, and no proxy is named that could reach it.
        case onionWithoutProxy
        /// The server has refused more requests, for this many seconds if it says so.
        case busy(seconds: Int?)
    }

    package let reason: Reason
    package let url: String

    package init(_ reason: Reason, at url: String) {
        self.reason = reason
        self.url = url
    }

    package var description: String {
        let host: String = WebURL.host(of: url)
        return switch reason {
        case .unknownHost: "cannot find the host \(host)"
        case .beyondProxy: "the proxy cannot reach \(host)"
        case .proxy(let cause): "cannot use the proxy for \(host): \(cause)"
        case .failed(let cause): "no answer from \(host): \(cause)"
        case .timedOut: "\(host) did not answer in time"
        case .untrusted(let cause): "no secure connection to \(host): \(cause)"
        case .tooLarge(let limit): "the answer from \(host) is larger than \(ByteCount(limit))"
        case .unsafeRedirect(let target): "\(host) redirects to \(target), which is not https"
        case .tooManyRedirects: "\(host) redirects too often"
        case .status(let status): "\(host) answered with HTTP status \(status)"
        case .onionWithoutProxy: "\(host) is an onion service, and no proxy is set to reach it"
        case .busy(let seconds): "\(host) takes no more requests for \(seconds.map { "\($0) seconds" } ?? "now")"
        }
    }
}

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

    /// Whether the host is an onion name, with or without the root's dot.
    package var isOnion: Bool { host.lowercased().split(separator: ".").last == "onion" }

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

    private init() throws {
        let library = try SharedLibrary("libcurl.so.4")
        makeURL = try library.function("curl_url")
        freeURL = try library.function("curl_url_cleanup")
        setPart = try library.function("curl_url_set")
        getPart = try library.function("curl_url_get")
        escape = try library.function("curl_easy_escape")
        freeText = try library.function("curl_free")
    }

    /// Copies a string that libcurl has allocated, and frees it.
    func take(_ text: Text) -> String? {
        defer { freeText(text) }
        return text.map { String(cString: $0) }
    }
}
