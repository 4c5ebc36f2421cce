import Platform
import Primitives
import StrictJSON
import TestSupport
import Transparency

@testable import Discovery
@testable import KeyLog
@testable import Keyring
@testable import OpenPGP

/// A web that has the pages given to it, and answers 404 elsewhere.
final class Pages: HTTPClient {
    enum Page {
        case keys([Packet])
        case status(Int)
        case failure(HTTPError.Reason)
    }

    let json: any JSONCoder = StrictJSONCoder()
    /// The pages, each under any part of its URL.
    var pages: [String: Page] = [:]
    private(set) var asked: [String] = []

    func send(_ request: HTTPRequest) throws(HTTPError) -> HTTPResponse {
        asked.append(request.url)
        switch pages.first(where: { request.url.contains($0.key) })?.value ?? .status(404) {
        case .keys(let packets): return HTTPResponse(url: request.url, status: 200, body: packets.encoded.array)
        case .status(let status): return HTTPResponse(url: request.url, status: status, body: [])
        case .failure(let reason): throw HTTPError(reason, at: request.url)
        }
    }
}

/// A log of keys that answers within the process.
final class ServedLog: HTTPClient {
    private static let url = "https://log.example.org"

    let json: any JSONCoder = StrictJSONCoder()
    private let folder: TemporaryFolder
    private let key: VerifierKey
    private let log: KeyLog

    init() throws {
        folder = try TemporaryFolder()
        key = try KeyLog.create(in: Path(folder.path) / "log", origin: "log.example.org")
        log = try KeyLog(in: Path(folder.path) / "log")
    }

    @discardableResult
    func add(_ packets: [Packet]) throws -> LogAdditions { try log.add(KeyFile(packets), at: .now) }

    /// Pins the log, and gives it as the only source.
    func sources(for keyring: Keyring) throws -> [any KeySource] {
        guard let url = LogURL(Self.url) else { throw HTTPError(.unknownHost, at: Self.url) }
        _ = try keyring.pinLog(PinTerms(url: url, policy: LogPolicy(key: key)), http: self)
        return try keyring.sources(.log, keyserver: nil, http: self)
    }

    func send(_ request: HTTPRequest) throws(HTTPError) -> HTTPResponse {
        let path = String(request.url.dropFirst(Self.url.count))
        let method = request.content == nil ? "GET" : "POST"
        guard
            let reply = try? LogService(log, json: json).reply(
                to: method, path: path, body: request.content?.body ?? []),
            let body = try? reply.body.collect(limit: .max)
        else {
            throw HTTPError(.status(500), at: request.url)
        }
        return HTTPResponse(url: request.url, status: reply.status, body: body.array)
    }
}
