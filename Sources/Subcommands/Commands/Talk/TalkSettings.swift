import CommandSupport
import Messaging
import OpenPGP
import Platform
import Primitives
import Terminal

/// What the command line of a chat or a room asks for.
package struct TalkSettings {
    package let isHost: Bool
    package let name: Name
    /// In seconds.
    package let keep: Int?
    package let approvesAll: Bool
    package let isHighSecurity: Bool
    package let isLiteral: Bool
    private let isRoom: Bool
    private let socks: HostAndPort?
    private let arguments: Arguments

    package init(_ arguments: Arguments) throws {
        self.arguments = arguments
        isHost = arguments.path.last == "host"
        isRoom = arguments.path.dropLast().last == "room"
        name =
            try arguments.value(
                .name, expected: "up to \(Name.limit) bytes of letters, digits, spaces and -_.'", as: Name.init)
            ?? (isHost ? .host : .guest)
        keep = try arguments.value(.keepLines, expected: Lifetime.expected, as: Lifetime.seconds)
        approvesAll = arguments.has(.approveAll)
        isHighSecurity = arguments.has(.highSecurity)
        isLiteral = arguments.has(.literal)
        socks = try arguments.address(.socks)
        guard arguments.value(.invite) == nil || !arguments.has(.inviteFile) else {
            throw arguments.error(.incompatibleOptions([Operand.invite.name, Option.inviteFile.spelling]))
        }
    }

    @Sendable static func checkAndRun(_ arguments: Arguments, _ context: Context) throws {
        let settings = try TalkSettings(arguments)
        if settings.isHost { _ = try settings.destination(context) }
        try Network.runBody(arguments, context)
    }

    /// Where to connect. A guest's invite says that, and is read or asked for here.
    package func destination(_ context: Context) throws -> Destination {
        let invite: Invite? = isHost ? nil : try invite(context)
        let relay: RelayURL? =
            try invite.map { RelayURL($0.relay) }
            ?? arguments.value(.relayURL, expected: "ws://HOST:PORT or ws://ADDRESS.onion", as: RelayURL.init)
        guard let relay else {
            throw isHost ? arguments.error(.missingArgument(Option.relayURL.spelling)) : MessagingError.badInvite
        }
        guard !isRoom || relay.isOnion || arguments.has(.noTor) else {
            throw Failure(
                .incompatibleOptions, "\(relay) is not an onion service, so it would see who is in the room",
                hint: "Use a relay that runs with --onion. On a private network, pass --no-tor.")
        }
        return Destination(relay: relay, proxy: socks ?? (relay.isOnion ? .torSOCKS : nil), invite: invite)
    }

    private func invite(_ context: Context) throws -> Invite {
        let text: String =
            try arguments.value(.invite) ?? String(decoding: try askForInvite(context).block, as: UTF8.self)
        // The host's whole line may have been copied.
        let words: [Substring] = text.split(whereSeparator: \.isWhitespace)
        let invite = try Invite(words.drop { $0 == "*" || $0 == "invite:" }.joined())
        guard (invite.kind != .chat) == isRoom else {
            let other: String = isRoom ? "chat" : "room"
            throw Failure(.badData, "that invite is for a \(other)", hint: "Run 'cypher \(other) join'.")
        }
        return invite
    }

    private func askForInvite(_ context: Context) throws -> SecretBytes {
        guard let path = arguments.value(.inviteFile) else {
            return try Prompt.needed(for: "an invite", or: .inviteFile, status: .missingArgument)
                .secret("Invite (it is not shown): ")
        }
        return try Password(reading: context.files.open(path)).secret
    }
}

package struct Destination {
    package let relay: RelayURL
    package let proxy: HostAndPort?
    /// Nil for a host.
    package let invite: Invite?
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
