import Messaging
import Networking
import Primitives
import Testing

@testable import Conversations

@Suite struct RelayClientsTests {
    let clients: RelayClients

    init() throws {
        clients = try RelayClients(
            proxies: ["2001:db8::2"], isBesideTor: false, boundTo: HostAndPort(host: "::", port: 1))
    }

    private func member(from peer: String, for header: String? = nil) throws -> RelayClients.Place {
        try clients.admit(#require(clients.place(for: IPAddress(peer))), forwardedFor: header)
    }

    /// Returns the pause in whole milliseconds after a member has sent this much and gone.
    private func pause(after bytes: Int, frames: Int = 0, from peer: String, at second: Int) throws -> Int? {
        clients.forgetIdle(at: .seconds(second))
        let pause = try member(from: peer).read(bytes: bytes, frames: frames, at: .seconds(second))
        return pause.map { Int(($0 / .milliseconds(1)).rounded()) }
    }

    @Test func aClientsRateOutlastsItsConnections() throws {
        #expect(try pause(after: 8 << 20, from: "192.0.2.1", at: 1000) == nil)
        #expect(try pause(after: 4 << 20, from: "192.0.2.1", at: 1000) == 1000)
        #expect(try pause(after: 8 << 20, from: "192.0.2.2", at: 1000) == nil)
        #expect(try pause(after: 0, frames: 16384, from: "192.0.2.1", at: 1001) == 1000)
        #expect(try pause(after: 1 << 20, from: "192.0.2.1", at: 1003) == nil)
    }

    @Test func eachHiddenConnectionHasTheFullRate() throws {
        #expect(try pause(after: 12 << 20, from: "127.0.0.1", at: 1000) == 1000)
        #expect(try pause(after: 8 << 20, from: "127.0.0.1", at: 1000) == nil)
    }

    @Test func aProxyIsOneWholeAddress() throws {
        let named = try member(from: "192.0.2.1")
        let neighbour = try member(from: "2001:db8::3", for: "192.0.2.1")
        #expect(try member(from: "2001:db8::2", for: "192.0.2.9, 192.0.2.1").client == named.client)
        #expect(try member(from: "2001:db8::4").client == neighbour.client && neighbour.client != named.client)
    }
}
