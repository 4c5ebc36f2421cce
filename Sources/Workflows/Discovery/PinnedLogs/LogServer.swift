import Platform
import Transparency

/// The requests that a client makes of a log. What comes back is parsed, and not yet believed.
struct LogServer {
    /// The page that says that a tile is missing can be longer than the tile.
    private static let errorPageLimit: Int = 64 << 10

    let url: LogURL
    let http: any HTTPClient

    func checkpoint() throws -> Checkpoint {
        try Checkpoint(http.get(url / "checkpoint", limit: SignedNote.sizeLimit).required())
    }

    func tree(of checkpoint: Checkpoint) -> TiledTree {
        TiledTree(checkpoint.head) { tile in
            let response: HTTPResponse = try http.get(url / tile.path, limit: max(tile.sizeLimit, Self.errorPageLimit))
            // An object store that may not be listed answers so for what it lacks.
            return response.status == 403 ? nil : try response.found()
        }
    }

    func answer(for address: String) throws -> KeyAnswer {
        let request: [UInt8] = KeyRequest(address: address).encoded
        let response: HTTPResponse = try http.post(
            request, as: "application/json", to: url / KeyRequest.path, limit: KeyAnswer.sizeLimit)
        return try KeyAnswer(response.required())
    }
}

extension HTTPResponse {
    /// Anyone on the way can send a 404, so it never means that the log has no key.
    fileprivate func required() throws(HTTPError) -> [UInt8] {
        guard status == 200 else { throw HTTPError(.status(status), at: url) }
        return body
    }
}
