import Platform
import Primitives
import Transparency

/// A log's URL. Plain http will do, since the proofs carry the trust.
package struct LogURL: Equatable, Sendable, CustomStringConvertible {
    package static let expected: String = "a URL that starts with https:// or http://"

    /// The normal form, which has the scheme and the host in lower case and no final slash. Pins are stored under it.
    package let description: String

    package init?(_ text: String) {
        guard let url = WebURL.Base(text, schemes: ["https", "http"]) else { return nil }
        description = "\(url.scheme)://\(url.authority.lowercased())\(url.path)"
    }

    static func / (url: LogURL, path: String) -> String { "\(url)/\(path)" }
}

/// The requests that a client makes of a log. What comes back is parsed, but not yet verified.
struct LogServer {
    /// The page that says that a tile is missing can be longer than the tile.
    private static let errorPageLimit: Int = 64 << 10

    let url: LogURL
    let http: any HTTPClient

    func checkpoint() throws -> Checkpoint {
        try Checkpoint(http.get(url / Checkpoint.path, limit: SignedNote.sizeLimit).requiredBody())
    }

    func tree(of checkpoint: Checkpoint) -> TiledTree {
        TiledTree(checkpoint.head) { tile in
            let response: HTTPResponse = try http.get(url / tile.path, limit: max(tile.sizeLimit, Self.errorPageLimit))
            // An object store that may not be listed answers 403 for a file that it lacks.
            return response.status == 403 ? nil : try response.bodyIfFound()
        }
    }

    func answer(for address: String) throws -> KeyAnswer {
        let request: [UInt8] = try http.json.encode(KeyRequest(address: address))
        let response: HTTPResponse = try http.post(
            request, as: "application/json", to: url / KeyRequest.path, limit: KeyAnswer.sizeLimit)
        return try KeyAnswer(response.requiredBody(), json: http.json)
    }
}

extension HTTPResponse {
    /// Anyone on the way can send a 404, so it never means that the log has no key.
    fileprivate func requiredBody() throws(HTTPError) -> [UInt8] {
        guard status == 200 else { throw HTTPError(.status(status), at: url) }
        return body
    }
}
