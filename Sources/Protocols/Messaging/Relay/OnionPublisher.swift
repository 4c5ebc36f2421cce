import Primitives

/// Has tor publish an onion service that lasts as long as the control connection, under a key that tor never hands
/// out (control specification: PROTOCOLINFO, AUTHCHALLENGE, AUTHENTICATE, ADD_ONION and HS_DESC).
package struct OnionPublisher {
    private enum Awaited {
        case methods, login, subscription, service, nothing
        case challenge(cookie: SecretBytes)
    }

    /// To be sent first.
    package static let greeting: [UInt8] = Array("PROTOCOLINFO 1\r\n".utf8)
    package static let cookieSize: Int = 32

    /// Set once tor has made the service.
    package private(set) var url: RelayURL?
    /// Whether a directory has taken the service's descriptor, without which nobody can reach it.
    package private(set) var isPublished: Bool = false

    private let target: HostAndPort
    private let nonce: [UInt8]
    private let readCookie: (String) -> SecretBytes?
    private var reader: TorReply.Reader = TorReply.Reader()
    private var awaited: Awaited = .methods

    /// Tor will pass connections on to `target`. `readCookie` gives the contents of the file at a path.
    package init(
        target: HostAndPort, nonce: [UInt8] = Random.bytes(32), readCookie: @escaping (String) -> SecretBytes?
    ) {
        self.target = target
        self.nonce = nonce
        self.readCookie = readCookie
    }

    /// Returns the commands to send.
    package mutating func receive(_ bytes: [UInt8]) throws -> [SecretBytes] {
        var input: ArraySlice<UInt8> = bytes[...]
        var commands: [SecretBytes] = []
        while let reply = try reader.next(from: &input) {
            if reply.status == 650 {
                note(event: reply.text)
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
            let ports: String = "\(RelayURL.defaultPort),\(target)"
            return command("ADD_ONION NEW:ED25519-V3 Flags=DiscardPK Port=\(ports)", awaiting: .service)
        case .service:
            guard let name = reply["ServiceID"], name.count == OnionAddress.length,
                let url = RelayURL("ws://\(name).onion"), url.isOnion
            else {
                throw TorControlError.notTor
            }
            (self.url, awaited) = (url, .nothing)
            return nil
        case .nothing: throw TorControlError.notTor
        }
    }

    private mutating func logIn(_ reply: TorReply) throws -> SecretBytes {
        guard let methods = reply["METHODS"]?.split(separator: ",") else { throw TorControlError.notTor }
        if methods.contains("NULL") { return command("AUTHENTICATE", awaiting: .login) }
        // The plain method hands the file to whoever is on the port, so it is only for files that tor names so.
        let path: String = reply["COOKIEFILE"] ?? ""
        let isTors: Bool = ["/control_auth_cookie", "/control.authcookie"].contains(where: path.hasSuffix)
        guard !path.utf8.contains(0), methods.contains("SAFECOOKIE") || methods.contains("COOKIE") && isTors else {
            throw TorControlError.noUsableLogin
        }
        guard let cookie = readCookie(path), cookie.count == Self.cookieSize else {
            throw TorControlError.unreadableCookie(path: path)
        }
        guard methods.contains("SAFECOOKIE") else { return command("AUTHENTICATE ", cookie, awaiting: .login) }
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

    private mutating func note(event: String) {
        guard let name = url?.address.host.dropLast(".onion".count) else { return }
        if event.hasPrefix("HS_DESC UPLOADED \(name) ") { isPublished = true }
    }

    /// A line of `text`, and then `secret` in hexadecimal.
    private mutating func command(_ text: String, _ secret: SecretBytes? = nil, awaiting next: Awaited) -> SecretBytes {
        awaited = next
        let digits: Block = secret?.hexDigits.block ?? []
        return SecretBytes(joining: [Array(text.utf8), digits, Array("\r\n".utf8)])
    }
}
