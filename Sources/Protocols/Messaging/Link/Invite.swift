import Primitives

/// The secret and the address with which a guest finds a conversation and proves that the host invited them. An invite
/// travels outside the relay.
package struct Invite: Sendable {
    package enum Kind: Equatable, Sendable {
        case chat
        /// A room's invite has the host's X25519 key, so that no other guest can pass for the host.
        case room(hostKey: [UInt8], isHighSecurity: Bool)
    }

    private static let chatPrefix: String = "cypher://chat/v1/"
    private static let roomPrefix: String = "cypher://room/v1/"
    private static let sizeLimit: Int = 1024

    package let kind: Kind
    /// The relay's URL, as yet unchecked.
    package let relay: String
    let secret: SecretBytes

    init(_ kind: Kind, relay: String) {
        self.kind = kind
        self.relay = relay
        secret = Random.secret(keySize)
    }

    package init(chatAt relay: String) { self.init(.chat, relay: relay) }

    package var isHighSecurity: Bool { if case .room(_, true) = kind { true } else { false } }

    /// Parses an invite. White space is ignored, since mail and terminals add it.
    package init(_ text: String) throws(MessagingError) {
        let text: String = text.filter { !$0.isWhitespace }
        guard text.utf8.count <= Self.sizeLimit,
            let prefix = [Self.chatPrefix, Self.roomPrefix].first(where: text.hasPrefix),
            let bytes = Base64.urlSafe.decode(text.dropFirst(prefix.count))
        else { throw .badInvite }
        do {
            var cursor = Cursor(bytes)
            secret = try cursor.secret(keySize)
            kind =
                prefix == Self.chatPrefix
                ? .chat : .room(hostKey: try cursor.bytes(keySize), isHighSecurity: try cursor.byte() == 1)
            relay = String(decoding: cursor.remaining.dropLast(4), as: UTF8.self)
        } catch {
            throw .badInvite
        }
        guard (try? revealed()) == text else { throw .badInvite }
    }

    /// Returns the text that is handed over. Its check value tells a copying mistake from a wrong secret.
    package func revealed() throws -> String {
        var (prefix, bytes): (String, [UInt8]) = (Self.chatPrefix, [UInt8](revealing: secret))
        if case .room(let hostKey, let isHighSecurity) = kind {
            prefix = Self.roomPrefix
            bytes += hostKey + [isHighSecurity ? 1 : 0]
        }
        bytes += relay.utf8
        return prefix + Base64.urlSafe.encode(bytes + Array(try digest(for: "invite check", bytes).prefix(4)))
    }

    /// Returns the 16 bytes that name the conversation at the relay. The secret cannot be found from them.
    package func channel() throws -> [UInt8] { [UInt8](revealing: try secret.key(for: "channel").prefix(16)) }
}
