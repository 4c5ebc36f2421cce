import Primitives

/// The client's side of the WebSocket opening handshake (RFC 6455, 4.1).
package struct ClientUpgrade {
    /// The bytes to send first.
    package let request: [UInt8]
    private let key: String
    private var reader: HTTPHead.Reader = HTTPHead.Reader()

    package init(_ url: RelayURL, _ channel: ChannelRequest, nonce: [UInt8] = Random.bytes(16)) {
        key = Base64.standard.encode(nonce)
        request = HTTPHead.encode(
            ["GET \(channel.path) HTTP/1.1", "Host: \(url.authority)", "Sec-WebSocket-Key: \(key)", versionField]
                + upgradeFields)
    }

    /// Returns whether the relay has agreed by now. Its first frames stay in `input`.
    package mutating func receive(_ input: inout ArraySlice<UInt8>) throws -> Bool {
        guard let head = try reader.read(&input, or: RelayError.notRelay) else { return false }
        guard head.words.count >= 2, head.words[0] == "HTTP/1.1" else { throw RelayError.notRelay }
        if let refusal = Int(head.words[1]).flatMap(RelayRefusal.init) { throw refusal }
        guard head.words[1] == "101", head.isUpgrade, try head["sec-websocket-accept"] == [acceptance(of: key)],
            head["sec-websocket-extensions"].isEmpty, head["sec-websocket-protocol"].isEmpty
        else { throw RelayError.notRelay }
        return true
    }
}

/// The relay's side of the WebSocket opening handshake (RFC 6455, 4.2).
package struct ServerUpgrade {
    private var reader: HTTPHead.Reader = HTTPHead.Reader()

    package init() {}

    /// Returns the channel that the request asks for and the response that agrees, once the request is complete.
    package mutating func receive(
        _ input: inout ArraySlice<UInt8>
    ) throws(RelayRefusal) -> (channel: ChannelRequest, response: [UInt8])? {
        guard let head = try reader.read(&input, or: RelayRefusal.badRequest) else { return nil }
        guard head.words.count == 3, head.words[0] == "GET", head.words[2] == "HTTP/1.1", head["host"].count == 1
        else { throw .badRequest }
        guard let channel = ChannelRequest(path: head.words[1]) else { throw .unknownPath }
        guard head.isUpgrade, head["sec-websocket-version"] == ["13"] else { throw .notWebSocket }
        let key: String = head["sec-websocket-key"].joined(separator: ",")
        guard Base64.standard.decode(key)?.count == 16, let accept = try? acceptance(of: key) else { throw .badRequest }
        let lines: [String] = ["HTTP/1.1 101 Switching Protocols", "Sec-WebSocket-Accept: \(accept)"]
        return (channel, HTTPHead.encode(lines + upgradeFields))
    }
}

extension RelayRefusal {
    package var response: [UInt8] {
        let offer: [String] = self == .notWebSocket ? upgradeFields + [versionField] : []
        return HTTPHead.encode(["HTTP/1.1 \(rawValue) Refused", "Connection: close", "Content-Length: 0"] + offer)
    }
}

extension HTTPHead {
    fileprivate var isUpgrade: Bool { field("upgrade", lists: "websocket") && field("connection", lists: "upgrade") }
}

private let upgradeFields: [String] = ["Upgrade: websocket", "Connection: Upgrade"]
private let versionField: String = "Sec-WebSocket-Version: 13"

/// Returns the value of `Sec-WebSocket-Accept`. It shows only that the server speaks WebSocket, so nothing rests on
/// SHA-1.
private func acceptance(of key: String) throws -> String {
    Base64.standard.encode(try Hash(.sha1).update(Array("\(key)258EAFA5-E914-47DA-95CA-C5AB0DC85B11".utf8)).digest())
}
