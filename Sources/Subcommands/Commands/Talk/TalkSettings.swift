import CommandSupport
import Messaging
import OpenPGP
import Primitives
import Terminal

/// What the command line of a chat or a room asks for.
package struct TalkSettings {
    enum Kind { case chat, room }

    package let role: Role
    package let name: Name
    /// How many seconds the user wants a chat's lines to be kept, or nil for not at all.
    package let keep: Int?
    package let approvesAll: Bool
    package let isHighSecurity: Bool
    package let isLiteral: Bool
    package let relay: RelayURL
    package let proxy: HostAndPort?
    /// A guest's invite, or nil for a host.
    package let invite: Invite?

    /// Checks the arguments, and then reads or asks for a guest's invite.
    init(_ kind: Kind, as role: Role, _ context: Context) throws {
        let arguments = context.arguments
        self.role = role
        name =
            try arguments.value(
                .name, expected: "up to \(Name.limit) bytes of letters, digits, spaces and -_.'", as: Name.init)
            ?? (role == .host ? .host : .guest)
        keep = try arguments.value(.keepLines, expected: Lifetime.expected, as: Lifetime.seconds)
        approvesAll = arguments.has(.approveAll)
        isHighSecurity = arguments.has(.highSecurity)
        isLiteral = arguments.has(.literal)
        let socks: HostAndPort? = try arguments.address(.socks)

        invite = role == .host ? nil : try Self.invite(to: kind, arguments, context.files)
        relay = try Self.relay(of: invite, arguments)
        if kind == .room, !relay.isOnion, !arguments.has(.noTor) {
            throw Failure(
                .incompatibleOptions, "\(relay) is not an onion service, so it would see who is in the room",
                hint: "Use a relay that runs with --onion. On a private network, pass --no-tor.")
        }
        proxy = socks ?? (relay.isOnion ? .torSOCKS : nil)
    }

    /// Returns the relay that a guest's invite names, or that a host has given with `--relay`.
    private static func relay(of invite: Invite?, _ arguments: Arguments) throws -> RelayURL {
        if let invite {
            guard let relay = RelayURL(invite.relay) else { throw MessagingError.badInvite }
            return relay
        }
        let expected = "ws://HOST:PORT or ws://ADDRESS.onion"
        guard let relay = try arguments.value(.relayURL, expected: expected, as: RelayURL.init) else {
            throw arguments.error(.missingArgument(Option.relayURL.spelling))
        }
        return relay
    }

    private static func invite(to kind: Kind, _ arguments: Arguments, _ files: Files) throws -> Invite {
        guard arguments.value(.invite) == nil || !arguments.has(.inviteFile) else {
            throw arguments.error(.incompatibleOptions([Operand.invite.name, Option.inviteFile.spelling]))
        }
        let text: String =
            try arguments.value(.invite) ?? String(decoding: try askForInvite(arguments, files).block, as: UTF8.self)
        // The host's whole line may have been copied.
        let words: [Substring] = text.split(whereSeparator: \.isWhitespace)
        let invite = try Invite(words.drop { $0 == "*" || $0 == "invite:" }.joined())
        let offered: Kind = invite.kind == .chat ? .chat : .room
        guard offered == kind else {
            throw Failure(.badData, "that invite is for a \(offered)", hint: "Run 'cypher \(offered) join'.")
        }
        return invite
    }

    private static func askForInvite(_ arguments: Arguments, _ files: Files) throws -> SecretBytes {
        guard let path = arguments.value(.inviteFile) else {
            return try Prompt.needed(for: "an invite", or: .inviteFile, status: .missingArgument)
                .secret("Invite (it is not shown): ")
        }
        return try Password(reading: files.open(path)).secret
    }
}

extension Operand {
    static let invite: Operand = .optional(
        "INVITE", help: "Asked for if left out, which keeps it from other users of this machine")
}

extension Option {
    static let relayURL: Option = .value("relay", "URL", help: "The relay: ws://HOST:PORT or ws://ADDRESS.onion")
    static let inviteFile: Option = .value("invite-file", "PATH", kind: .file, help: "Read the invite from PATH")
    fileprivate static let name: Option = .value(
        "name", "NAME", help: "What others see you as (default: host or guest)")
    fileprivate static let socks: Option = .value(
        "socks", "HOST:PORT", help: "Go through this SOCKS port (default for onions: \(HostAndPort.torSOCKS))")
    fileprivate static let literal: Option = .flag("literal", help: "Send every line as it is, even one like /quit")
}

extension [Option] {
    static let talk: [Option] = [.name, .socks, .literal]
}
