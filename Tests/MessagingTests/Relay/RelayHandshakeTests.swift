import Primitives
import TestSupport
import Testing

@testable import Messaging

/// An example in Tor's rendezvous specification.
let sampleOnion = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd"

@Suite struct RelayURLTests {
    @Test(arguments: [
        ("ws://127.0.0.1:8800", "ws://127.0.0.1:8800"), ("WS://Relay.Example:80/", "ws://relay.example"),
        ("ws://[::1]", "ws://[::1]"), ("ws://[::1]:1", "ws://[::1]:1"), ("ws://a:443/b", "ws://a:443/b"),
        ("WSS://A:443/Chat/%20/", "wss://a/Chat/%20"), ("wss://a:80", "wss://a:80"),
        ("ws://\(sampleOnion.uppercased()).ONION", "ws://\(sampleOnion).onion"),
    ])
    func aURLHasOneSpelling(text: String, spelling: String) {
        #expect(RelayURL(text)?.description == spelling)
        #expect(RelayURL(text)?.isOnion == spelling.hasSuffix(".onion"))
    }

    @Test(arguments: [
        "", "ws://", "https://a", "a:1", "ws://a:0", "ws://a:65536", "ws://a:+1", "ws://a/b?c", "ws://u@a",
        "ws://a/b c", "ws://a/\r\nb", "ws://a/#", "ws://a/é", "ws://a/\(String(repeating: "b", count: 255))",
        "ws://a\r\nX: y",
        "ws://::1", "ws://[a]", "ws://é", "ws://\(String(repeating: "a", count: 254))", "ws://\(sampleOnion).onion.",
    ])
    func othersAreRefused(text: String) { #expect(RelayURL(text) == nil) }

    @Test(arguments: [
        (sampleOnion, false), ("www.\(sampleOnion)", false), ("expyuzz4wqqyqhjn", true),
        ("q\(sampleOnion.dropFirst())", true), ("\(sampleOnion.dropLast())e", true),
    ])
    func aMistypedOnionIsKnownAndStillAnOnion(name: String, isMistyped: Bool) throws {
        let url = try #require(RelayURL("ws://\(name).onion"))
        #expect(url.isOnion && url.isMistypedOnion == isMistyped)
    }
}

@Suite struct UpgradeTests {
    private let channel = ChannelRequest(name: Array(0..<16), mustExist: true)
    /// The key and its answer are the example of RFC 6455, 1.3.
    private let response =
        "HTTP/1.1 101 OK\r\nupgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\n"
        + "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"

    private func client() throws -> ClientUpgrade {
        ClientUpgrade(try #require(RelayURL("ws://relay.example")), channel, nonce: "the sample nonce".bytes)
    }

    @Test func bothSidesAgreeAndLeaveWhatFollows() throws {
        var (client, server) = (try client(), ServerUpgrade())
        #expect(client.request.text.hasPrefix("GET /v1/join/000102030405060708090a0b0c0d0e0f HTTP/1.1\r\n"))
        var input = (client.request + [1, 2])[...]
        let accepted = try server.receive(&input)
        #expect(accepted?.channel == channel && input == [1, 2])
        input = try (#require(accepted).response + [3])[...]
        #expect(try client.receive(&input))
        #expect(input == [3])
    }

    @Test func theClientTakesTheAnswerOfTheRFCByteByByte() throws {
        var client = try client()
        let verdicts = try response.bytes.map { byte in
            var input: ArraySlice<UInt8> = [byte]
            return try client.receive(&input)
        }
        #expect(verdicts.firstIndex(of: true) == verdicts.count - 1)
    }

    @Test(arguments: [
        ("s3pP", "s3pQ"), ("101", "200"), ("WebSocket\r\n", "h2c\r\n"), (", Upgrade", ""), ("HTTP/1.1", "SSH-2.0"),
        ("OK", "OK\r\nSec-WebSocket-Extensions: permessage-deflate"), ("OK", "OK\r\nno field"),
    ])
    func theClientRefusesOtherAnswers(old: String, new: String) throws {
        var (client, input) = (try client(), response.replacing(old, with: new).bytes[...])
        #expect(throws: RelayError.notRelay) { try client.receive(&input) }
    }

    @Test func aPathAProofAndAProxysWordReachTheServer() throws {
        let url = try #require(RelayURL("wss://relay.example/a/b"))
        let request = ClientUpgrade(url, channel, proof: [1, 2]).request.text
        #expect(request.hasPrefix("GET /a/b/v1/join/0001"))
        var server = ServerUpgrade()
        var input = request.replacing("Host:", with: "X-Forwarded-For: a, b\r\nHost:").bytes[...]
        let accepted = try server.receive(&input)
        #expect(accepted?.channel == channel && accepted?.proof == [1, 2] && accepted?.forwardedFor == "b")
    }

    @Test(arguments: [(503, "Service Unavailable"), (404, "Not Found"), (502, ""), (301, "Moved")])
    func aProxysAnswerIsNotTakenForTheRelays(status: Int, reason: String) throws {
        var (client, input) = (try client(), "HTTP/1.0 \(status) \(reason)\r\n\r\n".bytes[...])
        #expect(throws: RelayError.httpStatus(status, reason: reason)) { try client.receive(&input) }
    }

    @Test func aHeadHasALimit() {
        for endless in ["K", "A: b\r\n"] {
            var (server, input) = (ServerUpgrade(), String(repeating: endless, count: 9000).bytes[...])
            #expect(throws: RelayRefusal.badRequest) { try server.receive(&input) }
        }
    }

    @Test(arguments: RelayRefusal.allCases)
    func aRefusalReachesTheClient(refusal: RelayRefusal) throws {
        for response in [refusal.response.text, refusal.response.text.replacing("Refused", with: "Reworded")] {
            var (client, input) = (try client(), response.bytes[...])
            #expect(throws: refusal) { try client.receive(&input) }
        }
    }

    @Test(arguments: [
        ("GET", "PUT", RelayRefusal.badRequest), ("Host:", "Host :", .badRequest), ("Host", "Ghost", .badRequest),
        ("ZQ==", "", .badRequest), ("relay.", "\0", .badRequest), ("/v1/", "/v2/", .unknownPath),
        ("0e0f", "0E0F", .unknownPath), ("0e0f", "0e", .unknownPath), (": 13", ": 8", .notWebSocket),
        ("websocket", "h2c", .notWebSocket),
    ])
    func theServerRefusesOtherRequests(old: String, new: String, refusal: RelayRefusal) throws {
        var (server, input) = (ServerUpgrade(), try client().request.text.replacing(old, with: new).bytes[...])
        #expect(throws: refusal) { try server.receive(&input) }
    }
}

@Suite struct SOCKSTests {
    private let connect = hex("05 01 00 03 09") + "a.example".bytes + hex("0050")

    private func run(_ answers: String) throws -> (sent: [UInt8], isConnected: Bool, rest: [UInt8]) {
        var handshake = SOCKSHandshake(to: HostAndPort(host: "a.example", port: 80), isolation: [0xAB])
        var input = hex(answers)[...]
        let sent = try handshake.receive(&input)
        return (sent, handshake.isConnected, Array(input))
    }

    @Test func theNameGoesToTheProxyAfterTheIsolation() throws {
        let result = try run("0502 0100 0500 00 01 00000000 0000 EE")
        #expect(result.sent == [1, 6] + "cypher".bytes + [2] + "AB".bytes + connect)
        #expect(result.isConnected && result.rest == [0xEE])
    }

    @Test(arguments: ["01 7F000001", "03 02 6162", "03 00", "04 \(String(repeating: "00", count: 16))"])
    func everyKindOfAddressEndsTheReply(address: String) throws {
        #expect(try !run("0500 0500 00 \(address) 00").isConnected)
        #expect(try run("0500 0500 00 \(address) 0000 EE") == (connect, true, [0xEE]))
    }

    @Test(arguments: [
        ("4854", SOCKSError.notSOCKS), ("05FF", .needsLogin), ("0502 0101", .needsLogin),
        ("0500 0500 00 09 00", .notSOCKS), ("0500 05F0", .failed(0xF0)),
    ])
    func failuresAreNamed(answers: String, error: SOCKSError) { #expect(throws: error) { try run(answers) } }

    @Test func onlyWhatMayPassIsTriedAgain() {
        #expect(SOCKSError.failed(0xF0).isTransient && !SOCKSError.failed(0xF6).isTransient)
    }
}

@Suite struct OnionPublisherTests {
    private let cookie = [UInt8](repeating: 0xC0, count: 32)

    private func publisher(cookieAt path: String = "/run/tor/control.authcookie") -> OnionPublisher {
        OnionPublisher(target: HostAndPort(host: "::1", port: 8800), nonce: [1, 2]) { [cookie] in
            $0 == path ? SecretBytes(cookie) : SecretBytes(cookie + [0])
        }
    }

    private func offer(_ methods: String, _ path: String = "/run/tor/control.authcookie") -> [UInt8] {
        "250-PROTOCOLINFO 1\r\n250-AUTH METHODS=\(methods) COOKIEFILE=\"\(path)\"\r\n250 OK\r\n".bytes
    }

    @Test func itWaitsForTheUploadOfItsOwnService() throws {
        var tor = publisher()
        let script = offer("NULL") + "250 OK\r\n650+X\r\n510 data\r\n.\r\n650 OK\r\n250 OK\r\n".bytes
        #expect(
            try script.flatMap { try tor.receive([$0]) }.map(\.text) == [
                "AUTHENTICATE\r\n", "SETEVENTS HS_DESC\r\n",
                "ADD_ONION NEW:ED25519-V3 Flags=DiscardPK MaxStreams=64 Port=80,[::1]:8800\r\n",
            ])
        _ = try tor.receive("250-ServiceID=\(sampleOnion)\r\n250 OK\r\n".bytes)
        _ = try tor.receive("650 HS_DESC UPLOADED other UNKNOWN x\r\n650 HS_DESC UPLOAD \(sampleOnion) U x\r\n".bytes)
        #expect(tor.url?.description == "ws://\(sampleOnion).onion" && !tor.isPublished)
        _ = try tor.receive("650 HS_DESC UPLOADED \(sampleOnion) UNKNOWN x\r\n".bytes)
        #expect(tor.isPublished)
    }

    @Test func aKeyReadsBackAndNothingElseDoes() throws {
        let text = OnionKey().text
        let bytes = try #require(Base64.standard.decode(text.text.dropFirst("ED25519-V3:".count)))
        #expect(bytes.count == 64 && bytes[0] & 7 == 0 && bytes[31] >> 6 == 1 && OnionKey(text)?.text == text)
        for index in 0..<text.count {
            var changed = text.array
            changed[index] = 0x0A
            #expect(OnionKey(SecretBytes(changed)) == nil && OnionKey(text.prefix(index)) == nil)
        }
    }

    @Test func thePlainCookieIsReadFromAnEscapedPath() throws {
        var tor = publisher(cookieAt: "/é \"x\"/control_auth_cookie")
        let sent = try tor.receive(offer("COOKIE", #"/\303\251 \"x\"/control_auth_cookie"#))
        #expect(sent.map(\.text) == ["AUTHENTICATE \(cookie.hex)\r\n"])
    }

    @Test func nothingIsProvedToAPortThatDoesNotKnowTheCookie() throws {
        var tor = publisher()
        #expect(try tor.receive(offer("COOKIE,SAFECOOKIE")).map(\.text) == ["AUTHCHALLENGE SAFECOOKIE 0102\r\n"])
        #expect(throws: TorControlError.wrongCookie) {
            try tor.receive("250 AUTHCHALLENGE SERVERHASH=\(cookie.hex) SERVERNONCE=\(cookie.hex)\r\n".bytes)
        }
    }

    @Test func failuresAreNamed() {
        let cases: [([UInt8], TorControlError)] = [
            (offer("HASHEDPASSWORD"), .noUsableLogin), (offer("COOKIE", "/home/ann/key"), .noUsableLogin),
            (offer("SAFECOOKIE", "/long"), .unreadableCookie(path: "/long")),
            ("HTTP/1.0 501 Tor is not an HTTP Proxy\r\n".bytes, .notTor),
            ([UInt8](repeating: 50, count: 9000), .notTor),
            (offer("NULL") + "515 Authentication failed\r\n".bytes, .refused("Authentication failed")),
            (offer("NULL") + "250 OK\r\n250 OK\r\n250 ServiceID=short\r\n".bytes, .notTor),
        ]
        for (replies, error) in cases {
            var tor = publisher(cookieAt: "/home/ann/key")
            #expect(throws: error) { try tor.receive(replies) }
        }
    }
}
