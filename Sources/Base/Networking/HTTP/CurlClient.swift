import Platform
import Primitives
import StrictJSON

/// HTTP over libcurl, which also reads the proxy variables. Connections are kept for the next request.
package final class CurlClient: HTTPClient {
    private static let mostRedirects: Int = 5
    private static let longestTimeout: Int = 24 * 60 * 60
    private static let redirections: Set<Int> = [301, 302, 303, 307, 308]

    package let json: any JSONCoder = StrictJSONCoder()
    /// The first request makes the handle, so that a command which only listens does not set TLS up.
    private var handle: CurlHandle?

    package init() {}

    /// Redirects are followed here: libcurl's own rule cannot tell http, https, http from http, http, https.
    package func send(_ request: HTTPRequest) throws(HTTPError) -> HTTPResponse {
        do {
            handle = try handle ?? CurlHandle()
        } catch {
            throw HTTPError(.failed("\(error)"), at: request.url)
        }
        guard let handle else { throw HTTPError(.failed("libcurl does not start"), at: request.url) }
        guard let seconds = Quantity.seconds(ThisProcess.keyword(inVariable: "CYPHER_HTTP_TIMEOUT") ?? "1m"),
            (1...Self.longestTimeout).contains(seconds)
        else { throw HTTPError(.failed("CYPHER_HTTP_TIMEOUT is not a duration from 1s to 1d"), at: request.url) }
        // One deadline covers the request and all its redirects.
        let deadline: ContinuousClock.Instant = .now + .seconds(seconds)
        var request: HTTPRequest = request
        for _ in 0...Self.mostRedirects {
            let response: HTTPResponse = try handle.perform(request, within: deadline - .now)
            guard Self.redirections.contains(response.status), let target = handle.redirection else { return response }
            let safeSchemes: [String] = request.url.lowercased().hasPrefix("http:") ? ["http:", "https:"] : ["https:"]
            guard safeSchemes.contains(where: target.lowercased().hasPrefix) else {
                throw HTTPError(.unsafeRedirect(to: target), at: request.url)
            }
            request.url = target
            if response.status == 303 { request.content = nil }
        }
        throw HTTPError(.tooManyRedirects, at: request.url)
    }
}
