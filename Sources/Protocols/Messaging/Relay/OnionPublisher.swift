import Primitives

/// Has tor publish an onion service that lasts as long as the control connection (control specification: PROTOCOLINFO,
/// AUTHCHALLENGE, AUTHENTICATE, ADD_ONION and HS_DESC).
package struct OnionPublisher {
    private enum Awaited {
        case methods, login, subscription, service, nothing
        case challenge(cookie: SecretBytes)
    }

    /// The bytes to send first.
    package static let greeting: [UInt8] = Array("PROTOCOLINFO 1\r\n".utf8)
    package static let cookieSize: Int = 32

    /// The service's URL, once tor has made it.
    package private(set) var url: RelayURL?
    /// Whether a directory has taken the service's descriptor, without which nobody can reach it.
    package private(set) var isPublished: Bool = false

    private let target: HostAndPort
    private let key: OnionKey?
    private let nonce: [UInt8]
    private let readCookie: (String) -> SecretBytes?
    private var reader: TorReply.Reader = TorReply.Reader()
    private var awaited: Awaited = .methods

    /// Tor will pass connections on to `target`. Without a `key`, it makes one that it never hands out. `readCookie`
    /// returns the contents of the file at a path.
    package init(
        target: HostAndPort, key: OnionKey? = nil, nonce: [UInt8] = Random.bytes(32),
        readCookie: @escaping (String) -> SecretBytes?
    ) {
        self.target = target
        self.key = key
        self.nonce = nonce
        self.readCookie = readCookie
    }

    /// Returns the commands to send.
    package mutating func receive(_ bytes: [UInt8]) throws -> [SecretBytes] {
        var input: ArraySlice<UInt8> = bytes[...]
        var commands: [SecretBytes] = []
        while let reply = try reader.next(from: &input) {
            if reply.status == 650 {
                handle(event: reply.text)
            } else {
                guard reply.status == 250 else { throw TorControlError.refused(reply.text) }
                if let command = try answer(reply) { commands.append(command) }
            }
        }
        return commands
    }

    private mutating func answer(_ reply: TorReply) throws -> SecretBytes? {
        switch awaited {
        case .methods: return try logIn(reply)
        case .challenge(let cookie): return try prove(cookie, to: reply)
        case .login: return command("SETEVENTS HS_DESC", awaiting: .subscription)
        case .subscription:
            // A circuit is all that tor knows of a client, so it gets the limit of an address.
            let rest = "MaxStreams=\(RelayLimits.membersOfClient) Port=\(RelayURL.plainPort),\(target)"
            guard let key else {
                return command("ADD_ONION NEW:ED25519-V3 Flags=DiscardPK \(rest)", awaiting: .service)
            }
            awaited = .service
            return SecretBytes(joining: [Array("ADD_ONION ".utf8), key.text, Array(" \(rest)\r\n".utf8)])
        case .service:
            guard let name = reply["ServiceID"], name.count == OnionAddress.length,
                let url = RelayURL("ws://\(name).onion"), url.isOnion
            else { throw TorControlError.notTor }
            (self.url, awaited) = (url, .nothing)
            return nil
        case .nothing: throw TorControlError.notTor
        }
    }

    private mutating func logIn(_ reply: TorReply) throws -> SecretBytes {
        guard let methods = reply["METHODS"]?.split(separator: ",") else { throw TorControlError.notTor }
        if methods.contains("NULL") { return command("AUTHENTICATE", awaiting: .login) }
        // The COOKIE method hands the file to whoever is on the port, so it is used only for tor's own file names.
        let path: String = reply["COOKIEFILE"] ?? ""
        let hasTorsName: Bool = ["/control_auth_cookie", "/control.authcookie"].contains(where: path.hasSuffix)
        let canChallenge: Bool = methods.contains("SAFECOOKIE")
        let maySendCookie: Bool = methods.contains("COOKIE") && hasTorsName
        guard !path.utf8.contains(0), canChallenge || maySendCookie else { throw TorControlError.noUsableLogin }
        guard let cookie = readCookie(path), cookie.count == Self.cookieSize else {
            throw TorControlError.unreadableCookie(path: path)
        }
        guard canChallenge else { return command("AUTHENTICATE ", cookie, awaiting: .login) }
        return command("AUTHCHALLENGE SAFECOOKIE \(nonce.hex)", awaiting: .challenge(cookie: cookie))
    }

    private mutating func prove(_ cookie: SecretBytes, to reply: TorReply) throws -> SecretBytes {
        guard let theirs = [UInt8](hex: reply["SERVERHASH"] ?? ""),
            let serverNonce = [UInt8](hex: reply["SERVERNONCE"] ?? ""), serverNonce.count == 32
        else { throw TorControlError.notTor }
        let transcript = SecretBytes(joining: [cookie, nonce, serverNonce])
        func proof(_ direction: String) throws -> SecretBytes {
            let key: [UInt8] = Array("Tor safe cookie authentication \(direction) hash".utf8)
            return try Hash(hmac: .sha256, key: key).update(transcript).secretDigest()
        }
        guard try proof("server-to-controller").constantTimeEquals(theirs) else { throw TorControlError.wrongCookie }
        return command("AUTHENTICATE ", try proof("controller-to-server"), awaiting: .login)
    }

    private mutating func handle(event: String) {
        guard let name = url?.address.host.dropLast(".onion".count) else { return }
        if event.hasPrefix("HS_DESC UPLOADED \(name) ") { isPublished = true }
    }

    /// Returns a command line of `text`, followed by `secret` in hexadecimal.
    private mutating func command(_ text: String, _ secret: SecretBytes? = nil, awaiting next: Awaited) -> SecretBytes {
        awaited = next
        let digits: Block = secret?.hexDigits.block ?? []
        return SecretBytes(joining: [Array(text.utf8), digits, Array("\r\n".utf8)])
    }
}

/// A reply or an event on tor's control port (control specification, 2.3).
struct TorReply {
    /// Collects replies from the pieces in which they arrive.
    struct Reader {
        private static let lineLimit: Int = 64
        private var reader: LineReader = LineReader(limit: 8 << 10)
        private var lines: [[UInt8]] = []
        /// Whether the reader is within the data after a `+` line, which no command here asks for.
        private var isInData: Bool = false

        mutating func next(from input: inout ArraySlice<UInt8>) throws(TorControlError) -> TorReply? {
            while let line = try reader.next(from: &input, or: TorControlError.notTor) {
                if isInData {
                    isInData = line != [UInt8(ascii: ".")]
                    continue
                }
                guard line.count >= 4, " -+".utf8.contains(line[3]), lines.count < Self.lineLimit,
                    let status = Int(String(decoding: line.prefix(3), as: UTF8.self))
                else { throw .notTor }
                lines.append(Array(line.dropFirst(4)))
                isInData = line[3] == UInt8(ascii: "+")
                guard line[3] == UInt8(ascii: " ") else { continue }
                defer { lines = [] }
                return TorReply(status: status, lines: lines)
            }
            return nil
        }

    }

    let status: Int
    let lines: [[UInt8]]

    var text: String { String(decoding: lines.last ?? [], as: UTF8.self) }

    /// Returns the unquoted value of the first `key=value`.
    subscript(key: String) -> String? {
        let start: [UInt8] = Array("\(key)=".utf8)
        return lines.flatMap(Self.words).first { $0.starts(with: start) }
            .map { String(decoding: $0.dropFirst(start.count), as: UTF8.self) }
    }

    /// Splits a line at the spaces outside quotes.
    private static func words(of line: [UInt8]) -> [[UInt8]] {
        var words: [[UInt8]] = [[]]
        var rest: ArraySlice<UInt8> = line[...]
        var isQuoted = false
        while let byte = rest.popFirst() {
            switch Unicode.Scalar(byte) {
            case "\"": isQuoted.toggle()
            case " " where !isQuoted: words.append([])
            case "\\" where isQuoted: words[words.count - 1].append(unescape(&rest))
            default: words[words.count - 1].append(byte)
            }
        }
        return words
    }

    /// Reads the escape after a backslash (2.1.1). Tor writes each byte beyond ASCII in octal.
    private static func unescape(_ rest: inout ArraySlice<UInt8>) -> UInt8 {
        let digits: ArraySlice<UInt8> = rest.prefix(3).prefix { "01234567".utf8.contains($0) }
        if let byte = UInt8(String(decoding: digits, as: UTF8.self), radix: 8) {
            rest.removeFirst(digits.count)
            return byte
        }
        let byte: UInt8 = rest.popFirst() ?? UInt8(ascii: "\\")
        switch Unicode.Scalar(byte) {
        case "n": return 0x0A
        case "r": return 0x0D
        case "t": return 0x09
        default: return byte
        }
    }
}

/// The reason that tor did not publish an onion service, or no longer does.
package enum TorControlError: Error, Equatable, CustomStringConvertible {
    /// This case carries the system's words for the cause.
    case unreachable(TorControlAddress, String)
    case notTor
    case noUsableLogin
    case unreadableCookie(path: String)
    /// The other side does not know the cookie that it named.
    case wrongCookie
    /// This case carries tor's words for the cause.
    case refused(String)
    case timedOut
    case disconnected

    package var description: String {
        switch self {
        case .unreachable(let port, let cause): "cannot reach tor's control port at \(port): \(cause)"
        case .notTor: "the control port does not answer as tor's does"
        case .noUsableLogin: "tor's control port offers no login that cypher can use"
        case .unreadableCookie(let path): "cannot read a cookie of 32 bytes from \(path)"
        case .wrongCookie: "the control port does not know the cookie that it named"
        case .refused(let words): "tor refused: \(words)"
        case .timedOut: "tor did not publish the onion service in time"
        case .disconnected: "tor closed the control connection, which ends the onion service"
        }
    }
}
