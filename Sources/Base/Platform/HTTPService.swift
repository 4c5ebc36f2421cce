import Primitives

/// A server's side of HTTP, without the sockets.
package protocol HTTPService: AnyObject {
    /// Returns the most bytes that the body of a request may have.
    func bodyLimit(for path: String) -> Int
    /// Answers one request. It throws only for the server's own faults.
    func reply(to method: String, path: String, body: [UInt8]) throws -> HTTPReply
}

package struct HTTPReply {
    package static let text: String = "text/plain; charset=utf-8"

    package let status: Int
    package private(set) var headers: [(name: String, value: String)]
    /// The body is read only as fast as the client takes it.
    package let body: any Source

    package init(_ body: any Source, type: String, caching: String = "no-store", status: Int = 200) {
        self.status = status
        headers = [("Content-Type", type), ("Cache-Control", caching)]
        self.body = body
    }

    /// Makes a reply of one line.
    package init(_ status: Int, _ line: String, adding header: (name: String, value: String)? = nil) {
        self.init(MemorySource(Array((line + "\n").utf8)), type: Self.text, status: status)
        if let header { headers.append(header) }
    }
}

/// What a server allows its clients.
package struct HTTPLimits: Sendable {
    package var connections: Int = 1000
    package var idleSeconds: Int = 10
    package var connectionsPerClient: Int = 64
    /// The small requests a second for each client. Larger ones count for more.
    package var ratePerClient: Int = 200
    /// The reverse proxies, which are not limited themselves and name each client in `X-Forwarded-For`.
    package var proxies: [String] = ["127.0.0.1", "::1"]

    package init() {}
}
