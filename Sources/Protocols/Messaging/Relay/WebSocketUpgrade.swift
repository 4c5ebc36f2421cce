import Primitives

/// The client's side of the WebSocket opening handshake (RFC 6455, 4.1).
package struct ClientUpgrade {
    /// The bytes to send first.
    package let request: [UInt8]
    private let key: String
    private var reader: HTTPHead.Reader = HTTPHead.Reader()

    /// `proof` is that of the relay's token, if the user has one.
    package init(_ url: RelayURL, _ channel: ChannelRequest, proof: [UInt8]? = nil, nonce: [UInt8] = Random.bytes(16)) {
        key = Base64.standard.encode(nonce)
        var lines: [String] = ["GET \(url.path)\(channel.path) HTTP/1.1", "Host: \(url.authority)"]
        if let proof { lines.append("Cypher-Token: \(proof.hex)") }
        request = HTTPHead.encode(lines + ["Sec-WebSocket-Key: \(key)", versionField] + upgradeFields)
    }

    /// Returns whether the relay has agreed by now. Its first frames stay in `input`.
    package mutating func receive(_ input: inout ArraySlice<UInt8>) throws -> Bool {
        guard let head = try reader.read(&input, or: RelayError.notRelay) else { return false }
        guard head.words.count >= 2, ["HTTP/1.1", "HTTP/1.0"].contains(head.words[0]), let status = Int(head.words[1])
        else { throw RelayError.notRelay }
        if status >= 300 {
            // A proxy uses the same numbers for errors of its own. Version 0.1.0 marks a refusal only by the reason.
            let reason = String(head.words.dropFirst(2).joined().prefix(60))
            let isRelay: Bool = reason == "Refused" || head.field("cypher-relay", lists: "refused")
            if isRelay, let refusal = RelayRefusal(rawValue: status) { throw refusal }
            throw RelayError.httpStatus(status, reason: reason)
        }
        guard status == 101, head.isUpgrade, try head["sec-websocket-accept"] == [acceptance(of: key)],
            head["sec-websocket-extensions"].isEmpty, head["sec-websocket-protocol"].isEmpty
        else { throw RelayError.notRelay }
        return true
    }
}

/// The relay's side of the WebSocket opening handshake (RFC 6455, 4.2).
package struct ServerUpgrade {
    package struct Request {
        package let channel: ChannelRequest
        /// The proof of the relay's token, which is empty if the client sent none.
        package let proof: [UInt8]
        /// The last address in `X-Forwarded-For`, which anyone may have written.
        package let forwardedFor: String?
        /// The bytes that agree to the request.
        package let response: [UInt8]
    }

    private var reader: HTTPHead.Reader = HTTPHead.Reader()

    package init() {}

    /// Returns the request once it is complete.
    package mutating func receive(_ input: inout ArraySlice<UInt8>) throws(RelayRefusal) -> Request? {
        guard let head = try reader.read(&input, or: RelayRefusal.badRequest) else { return nil }
        guard head.words.count == 3, head.words[0] == "GET", head.words[2] == "HTTP/1.1", head["host"].count == 1
        else { throw .badRequest }
        guard let channel = ChannelRequest(path: head.words[1]) else { throw .unknownPath }
        guard head.isUpgrade, head["sec-websocket-version"] == ["13"] else { throw .notWebSocket }
        let key: String = head["sec-websocket-key"].joined(separator: ",")
        guard Base64.standard.decode(key)?.count == 16, let accept = try? acceptance(of: key) else { throw .badRequest }
        let lines: [String] = ["HTTP/1.1 101 Switching Protocols", "Sec-WebSocket-Accept: \(accept)"]
        return Request(
            channel: channel, proof: [UInt8](hex: head["cypher-token"].joined()) ?? [],
            forwardedFor: head["x-forwarded-for"].last, response: HTTPHead.encode(lines + upgradeFields))
    }
}

extension RelayRefusal {
    package var response: [UInt8] {
        let offer: [String] = self == .notWebSocket ? upgradeFields + [versionField] : []
        let fields: [String] = ["Cypher-Relay: refused", "Connection: close", "Content-Length: 0"]
        return HTTPHead.encode(["HTTP/1.1 \(rawValue) Refused"] + fields + offer)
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

/// The first line and the fields of an HTTP/1.1 message (RFC 9112, sections 2 and 5).
struct HTTPHead {

    /// Collects a head from the pieces in which it arrives.
    struct Reader {
        private static let limit: Int = 8 << 10
        private var lines: LineReader = LineReader(limit: Self.limit)
        private var head: HTTPHead?
        private var count: Int = 0

        /// Returns the head once it is complete. The bytes after it stay in `input`. A malformed head throws `error`.
        mutating func read<Fault>(_ input: inout ArraySlice<UInt8>, or error: Fault) throws(Fault) -> HTTPHead? {
            while let bytes = try lines.next(from: &input, or: error) {
                count += bytes.count + 2
                guard count <= Self.limit, bytes.allSatisfy({ $0 >= 0x20 || $0 == 0x09 }) else { throw error }
                if bytes.isEmpty, let head { return head }
                let line = String(decoding: bytes, as: UTF8.self)
                if head == nil {
                    head = HTTPHead(words: line.split(separator: " ", maxSplits: 2))
                } else {
                    try head?.add(line, or: error)
                }
            }
            return nil
        }
    }

    /// Each field takes more memory than its bytes, so their number is limited too.
    private static let fieldLimit: Int = 64

    /// The three parts of the request line or the status line.
    let words: [Substring]
    /// The fields, by their names in lower case. The values of a repeated field are joined by commas.
    private var fields: [String: String] = [:]

    private init(words: [Substring]) { self.words = words }

    static func encode(_ lines: [String]) -> [UInt8] { Array((lines + ["", ""]).joined(separator: "\r\n").utf8) }

    /// Returns the items of a field without the blanks around them, or none if the field is absent.
    subscript(name: String) -> [String] {
        (fields[name] ?? "").split(separator: ",").map {
            $0.split(whereSeparator: \.isWhitespace).joined(separator: " ")
        }
    }

    func field(_ name: String, lists token: String) -> Bool { self[name].contains { $0.lowercased() == token } }

    private mutating func add<Fault>(_ line: String, or error: Fault) throws(Fault) {
        guard let colon = line.firstIndex(of: ":"), colon > line.startIndex,
            !line[..<colon].contains(where: \.isWhitespace), fields.count < Self.fieldLimit
        else { throw error }
        fields[line[..<colon].lowercased(), default: ""] += "," + line[colon...].dropFirst()
    }
}

/// Collects lines that end in CR LF, or in LF alone, from the pieces in which they arrive.
struct LineReader {

    private let limit: Int
    private var partial: [UInt8] = []

    init(limit: Int) { self.limit = limit }

    /// Takes bytes from `input` up to the end of a line. Returns nil if it has taken them all without finding one.
    /// A line over the limit throws `error`.
    mutating func next<Fault>(from input: inout ArraySlice<UInt8>, or error: Fault) throws(Fault) -> [UInt8]? {
        let piece: ArraySlice<UInt8> = input.prefix { $0 != 0x0A }
        guard partial.count + piece.count <= limit else { throw error }
        partial += piece
        input.removeFirst(piece.count)
        guard input.popFirst() != nil else { return nil }
        defer { partial = [] }
        return partial.dropLast(partial.last == 0x0D ? 1 : 0)
    }
}
