import Transparency

/// The requests that a client makes of a log. What comes back is parsed, and not yet believed.
struct LogServer {
    let url: LogURL
    let http: any HTTPClient

    func checkpoint() throws -> Checkpoint {
        try Checkpoint(http.get(url / LogFolder.checkpointName, limit: SignedNote.sizeLimit).required())
    }

    func tree(of checkpoint: Checkpoint) -> TiledTree {
        TiledTree(checkpoint.head) { try http.get(url / $0.path, limit: $0.sizeLimit).found() }
    }

    func answer(for address: String) throws -> KeyAnswer {
        let request: [UInt8] = KeyRequest(address: address).encoded
        return try KeyAnswer(
            http.post(request, as: "application/json", to: url / KeyRequest.path, limit: KeyAnswer.sizeLimit).required()
        )
    }
}

extension HTTPResponse {
    /// Anyone on the way can send a 404, so it never means that the log has no key.
    fileprivate func required() throws(HTTPError) -> [UInt8] {
        guard status == 200 else { throw HTTPError(.status(status), at: url) }
        return body
    }
}
