import Primitives
import Testing

@testable import Platform

/// A server that gives its answers in turn and then 200, and a clock that moves only when it is waited for.
private final class Script: HTTPClient, Waiting, JSONCoder, @unchecked Sendable {
    var answers: [Result<(status: Int, retryAfter: Int?), HTTPError>] = []
    private(set) var now: Duration = .zero
    private(set) var times: [Duration] = []

    var json: any JSONCoder { self }

    func wait(_ duration: Duration) { now += duration }
    func encode(_ value: some Encodable) throws -> [UInt8] { throw CancellationError() }
    func decode<Value: Decodable>(_ type: Value.Type, from bytes: [UInt8]) throws -> Value { throw CancellationError() }

    func send(_ request: HTTPRequest) throws(HTTPError) -> HTTPResponse {
        times.append(now)
        let (status, retryAfter) = answers.isEmpty ? (200, nil) : try answers.removeFirst().get()
        return HTTPResponse(url: request.url, status: status, body: [], retryAfter: retryAfter)
    }
}

@Suite struct PoliteClientTests {
    private static let url = "https://keys.example.org/a"

    private let script = Script()
    private let client: PoliteClient

    init() { client = PoliteClient(script, timer: script) { _, _ in } }

    private func status(at url: String = Self.url) throws(HTTPError) -> Int { try client.get(url, limit: 1).status }

    @Test func noTenSecondsHoldAHundredRequests() throws {
        for _ in 0..<300 { _ = try status() }
        #expect(script.times.prefix(20).allSatisfy { $0 == .zero })
        #expect(zip(script.times, script.times.dropFirst(99)).allSatisfy { $1 - $0 > .seconds(10) })
        let before = script.now
        _ = try client.send(HTTPRequest(url: Self.url, limit: 1, isPaced: false))
        _ = try status(at: "https://other.example.org")
        #expect(script.now == before)
    }

    @Test func aRequestedPauseIsKept() throws {
        script.answers = [.success((429, 7)), .success((503, 60)), .success((429, nil))]
        #expect(try status() == 200)
        #expect(script.times == [0, 7, 67, 71].map { .seconds($0) })
    }

    @Test(arguments: [[61], [1, 1, 1, 1]]) func aServerThatStaysBusyIsLeftAlone(pauses: [Int]) {
        script.answers = pauses.map { .success((429, $0)) }
        for _ in 0..<3 { #expect(throws: HTTPError(.busy(seconds: pauses[0]), at: Self.url)) { try status() } }
        #expect(script.times.count == pauses.count)
    }

    @Test func aServerIsGivenUpAfterTwoSilencesInARow() throws {
        let silence = HTTPError(.timedOut, at: Self.url)
        script.answers = [.failure(silence), .success((503, nil)), .failure(silence), .failure(silence)]
        #expect(throws: silence) { try status() }
        #expect(try status() == 503)
        for _ in 0..<5 { #expect(throws: silence) { try status() } }
        #expect(script.times.count == 4)
        #expect(try status(at: "https://other.example.org") == 200)
    }
}
