import Primitives

/// The secret and the address with which a guest finds a conversation and proves that the host invited them. An invite
/// travels outside the relay.
package struct Invite: Sendable {
    package enum Kind: Equatable, Sendable {
        case chat
        /// A chat in which each side must prove an OpenPGP key.
        case provenChat
        /// A room's invite has the host's X25519 key, so that no other guest can pass for the host.
        case room(hostKey: [UInt8], isHighSecurity: Bool, version: RoomVersion)
    }

    private static let chatPrefix: String = "cypher://chat/v1/"
    private static let provenChatPrefix: String = "cypher://chat/v2/"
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

    package init(chatAt relay: String, needsProof: Bool = false) {
        self.init(needsProof ? .provenChat : .chat, relay: relay)
    }

    package var isHighSecurity: Bool { if case .room(_, true, _) = kind { true } else { false } }
    /// The version of the room's protocol, or nil for a chat.
    package var roomVersion: RoomVersion? { if case .room(_, _, let version) = kind { version } else { nil } }

    /// Parses an invite. White space is ignored, since mail and terminals add it.
    package init(_ text: String) throws(MessagingError) {
        let text: String = text.filter { !$0.isWhitespace }
        guard text.utf8.count <= Self.sizeLimit else { throw .badInvite }
        guard let prefix = [Self.chatPrefix, Self.provenChatPrefix, Self.roomPrefix].first(where: text.hasPrefix) else {
            throw Self.version(in: text).map(MessagingError.unknownVersion) ?? .badInvite
        }
        guard let bytes = Base64.urlSafe.decode(text.dropFirst(prefix.count)),
            (try? Self.text(prefix, Array(bytes.dropLast(4)))) == text
        else { throw .badInvite }
        do {
            var cursor = Cursor(Array(bytes.dropLast(4)))
            secret = try cursor.secret(keySize)
            kind = try prefix == Self.roomPrefix ? Self.room(&cursor) : prefix == Self.chatPrefix ? .chat : .provenChat
            relay = String(decoding: cursor.remaining, as: UTF8.self)
        } catch {
            throw error as? MessagingError ?? .badInvite
        }
        guard (try? revealed()) == text else { throw .badInvite }
    }

    private static func room(_ cursor: inout Cursor) throws -> Kind {
        let (hostKey, options): ([UInt8], UInt8) = (try cursor.bytes(keySize), try cursor.byte())
        let number: UInt8 = options / 2 + 1
        guard let version = RoomVersion(rawValue: number) else { throw MessagingError.unknownVersion(Int(number)) }
        return .room(hostKey: hostKey, isHighSecurity: options % 2 == 1, version: version)
    }

    /// Returns the number in a text that begins like `cypher://chat/v3/`.
    private static func version(in text: String) -> Int? {
        guard let start = ["cypher://chat/v", "cypher://room/v"].first(where: text.hasPrefix) else { return nil }
        let rest: Substring = text.dropFirst(start.count)
        return rest.firstIndex(of: "/").flatMap { UInt8(rest[..<$0]) }.map(Int.init)
    }

    /// Returns the text that is handed over.
    package func revealed() throws -> String {
        let secret = [UInt8](revealing: secret)
        switch kind {
        case .chat: return try Self.text(Self.chatPrefix, secret + relay.utf8)
        case .provenChat: return try Self.text(Self.provenChatPrefix, secret + relay.utf8)
        case .room(let hostKey, let isHighSecurity, let version):
            let options: UInt8 = 2 * (version.rawValue - 1) + (isHighSecurity ? 1 : 0)
            return try Self.text(Self.roomPrefix, secret + hostKey + [options] + relay.utf8)
        }
    }

    /// Adds the check value, which tells a copying mistake from a wrong secret.
    private static func text(_ prefix: String, _ fields: [UInt8]) throws -> String {
        let purpose: String = prefix == provenChatPrefix ? "proven invite check" : "invite check"
        return prefix + Base64.urlSafe.encode(fields + Array(try digest(for: purpose, fields).prefix(4)))
    }

    /// Returns the 16 bytes that name the conversation at the relay. The secret cannot be found from them.
    package func channel() throws -> [UInt8] { [UInt8](revealing: try secret.key(for: "channel").prefix(16)) }
}
