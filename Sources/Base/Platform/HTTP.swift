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
        try send(HTTPRequest(url: url, content: nil, limit: limit))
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
}

package struct HTTPResponse: Sendable {
    /// The URL that answered, after any redirects.
    package let url: String
    package let status: Int
    package let body: [UInt8]

    package init(url: String, status: Int, body: [UInt8]) {
        self.url = url
        self.status = status
        self.body = body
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
        }
    }
}
