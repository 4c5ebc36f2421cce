import Primitives

/// An HTTP client for a run of many requests. It paces them, waits when a server asks it to, and stops asking a server
/// that does not answer.
package final class PoliteClient: HTTPClient {
    private struct Server {
        /// keys.openpgp.org allows five look-ups a second, and Hockeypuck's proxy ten.
        var pace: RateLimit = RateLimit(perSecond: 5, burst: 20)
        var unanswered: Int = 0
        /// Why the server is no longer asked.
        var verdict: HTTPError.Reason?
    }

    /// One request can time out over a huge key, so it takes a second to show that the server is silent.
    private static let mostUnanswered: Int = 2
    private static let mostRetries: Int = 3
    private static let longestWait: Int = 60

    private let http: any HTTPClient
    private let timer: any Waiting
    private let willWait: (_ host: String, _ seconds: Int) -> Void
    private var servers: [String: Server] = [:]

    /// `willWait` hears of each wait that a server has asked for.
    package init(
        _ http: any HTTPClient, timer: any Waiting = SystemTimer(),
        willWait: @escaping (_ host: String, _ seconds: Int) -> Void
    ) {
        self.http = http
        self.timer = timer
        self.willWait = willWait
    }

    package var json: any JSONCoder { http.json }

    package func send(_ request: HTTPRequest) throws(HTTPError) -> HTTPResponse {
        let host: String = WebURL.host(of: request.url)
        var server: Server = servers[host] ?? Server()
        defer { servers[host] = server }
        if let verdict = server.verdict { throw HTTPError(verdict, at: request.url) }
        var retries = 0
        while true {
            let response: HTTPResponse = try sendOnce(request, to: &server)
            guard response.status == 429 || (response.status == 503 && response.retryAfter != nil) else {
                return response
            }
            let seconds: Int = response.retryAfter ?? 1 << retries
            guard retries < Self.mostRetries, seconds <= Self.longestWait else {
                server.verdict = .busy(seconds: response.retryAfter)
                throw HTTPError(.busy(seconds: response.retryAfter), at: request.url)
            }
            willWait(host, seconds)
            timer.wait(.seconds(seconds))
            retries += 1
        }
    }

    private func sendOnce(_ request: HTTPRequest, to server: inout Server) throws(HTTPError) -> HTTPResponse {
        if request.isPaced {
            server.pace.spend(1, at: timer.now)
            timer.wait(server.pace.delay(at: timer.now))
        }
        do {
            let response: HTTPResponse = try http.send(request)
            server.unanswered = 0
            return response
        } catch {
            // After a redirect, the error is another server's.
            guard error.url == request.url, error.reason.isSilence else { throw error }
            server.unanswered += 1
            if server.unanswered == Self.mostUnanswered { server.verdict = error.reason }
            throw error
        }
    }
}

extension HTTPError.Reason {
    fileprivate var isSilence: Bool {
        switch self {
        case .timedOut, .failed, .unknownHost, .beyondProxy: true
        default: false
        }
    }
}
