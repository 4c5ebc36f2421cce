import CommandSupport
import Messaging
import OpenPGP
import Primitives
import Terminal

extension Command<Context> {
    static let chat: Self = Command(
        name: "chat",
        summary: "Talk with one person, under keys that end with the chat",
        details: """
            One of you hosts, and gives the other the invite in some private way. Neither needs a key or a store. \
            With --peer on both sides, each proves its OpenPGP key before any line passes, and can then not deny \
            having talked. Type /help in a chat for its commands.

            In a pipe, each line of input is sent and each line received is printed. The chat ends when the input \
            has ended and been delivered, or when the other side leaves. With no input at all, it only listens.
            """,
        examples: [
            Example("Start a chat", "cypher chat host --relay ws://relay.example.org:8800 --name Ann"),
            Example("Join it, and paste the invite when asked", "cypher chat join --name Bob"),
        ],
        subcommands: [.chatHost, .chatJoin, .chatHistory, .chatForget],
        section: Section.talking
    )

    private static let chatHost: Self = Command(
        name: "host",
        summary: "Start a chat, and print its invite",
        details: "The invite lets one person in: the first who uses it.",
        examples: [
            Example("Start a chat", "cypher chat host --relay ws://relay.example.org:8800"),
            Example(
                "Keep its lines for a day, if both want to", "cypher chat host --relay ws://10.0.0.5:8800 --keep 1d"),
            Example("Talk only with Bob", "cypher chat host --relay ws://10.0.0.5:8800 --peer bob@example.org"),
        ],
        options: [.relayURL, .peer, .ownKey] + .talk + [.inviteCode, .keepLines] + .setUp,
        needsNetwork: true
    ) { _, context in
        try context.network.runChat(TalkSettings(.chat, as: .host, context), archive: ChatArchive(context))
    }

    private static let chatJoin: Self = Command(
        name: "join",
        summary: "Join a chat by its invite",
        examples: [
            Example("Paste the invite when asked", "cypher chat join --name Bob"),
            Example(
                "Send a file's lines, and leave", "cypher chat join --invite-file invite.txt --literal < notes.txt"),
            Example("Talk only with Ann", "cypher chat join --peer ann@example.org"),
        ],
        operands: [.invite],
        options: [.inviteFile, .peer, .ownKey] + .talk + [.keepLines] + .setUp,
        needsNetwork: true
    ) { _, context in
        try context.network.runChat(TalkSettings(.chat, as: .guest, context), archive: ChatArchive(context))
    }

    static let room: Self = Command(
        name: "room",
        summary: "Talk in a group over Tor, and leave nothing behind",
        details: """
            A room holds up to 16 people, whom the host lets in, and ends when the host leaves. It needs no key or \
            store and writes nothing to disk. Type /help in a room for its commands.

            In a pipe, each line of input is sent and each line received is printed. You leave when the input has \
            ended and been delivered. With no input at all, you only listen.
            """,
        examples: [
            Example("Open a room", "cypher room host --relay ws://ADDRESS.onion --name Ann"),
            Example("Join it, and paste the invite when asked", "cypher room join --name Bob"),
        ],
        subcommands: [.roomHost, .roomJoin],
        section: Section.talking
    )

    private static let roomHost: Self = Command(
        name: "host",
        summary: "Open a room, and print its invite",
        details: "Whoever has the invite can ask to be let in. Answer with /approve or /deny.",
        examples: [
            Example("Open a room", "cypher room host --relay ws://ADDRESS.onion"),
            Example("On your own network", "cypher room host --relay ws://10.0.0.5:8800 --no-tor --approve-all"),
        ],
        options: [.relayURL] + .talk + [.inviteCode, .approveAll, .highSecurity, .rekeyAfter, .rekeyEvery, .noTor],
        needsNetwork: true
    ) { _, context in
        try context.network.runRoom(TalkSettings(.room, as: .host, context))
    }

    private static let roomJoin: Self = Command(
        name: "join",
        summary: "Ask to be let into a room",
        examples: [
            Example("Paste the invite when asked", "cypher room join --name Bob"),
            Example("Use Tor Browser's tor", "cypher room join --invite-file invite.txt --socks 127.0.0.1:9150"),
        ],
        operands: [.invite],
        options: [.inviteFile] + .talk + [.highSecurity, .noTor],
        needsNetwork: true
    ) { _, context in
        try context.network.runRoom(TalkSettings(.room, as: .guest, context))
    }
}

extension Option {
    static let keepLines: Option = .value(
        "keep", "DURATION", kind: .suggested(Lifetime.spellings),
        help: "Keep lines in the vault for \(Lifetime.expected), if the other side asks for the same")

    fileprivate static let inviteCode: Option = .flag("qr", help: "Show the invite as a QR code too")
    fileprivate static let times: Option = .flag("times", help: "In a pipe, put the time before each line received")
    fileprivate static let rekeyAfter: Option = .value(
        "rekey-after", "N", help: "Change the keys after N posts (default: 20)")
    fileprivate static let rekeyEvery: Option = .value(
        "rekey-every", "DURATION", help: "Change the keys at least this often (default: 60s)")

    static let approveAll: Option = .flag("approve-all", help: "Let in everyone who has the invite, until you /kick")
    static let highSecurity: Option = .flag(
        "high-security", help: "Show messages for 60 seconds, not 5 minutes; a host's choice holds for all")
    static let noTor: Option = .flag("no-tor", help: "Allow a relay that is no onion service, and sees your address")

    static let listen: Option = .value("listen", "HOST:PORT", help: "Where to listen; port 0 picks a free one")

    static let relayURL: Option = .value("relay", "URL", help: "The relay, as ws://HOST:PORT or wss://HOST/PATH")
    static let inviteFile: Option = .value("invite-file", "PATH", kind: .file, help: "Read the invite from PATH")
    fileprivate static let name: Option = .value(
        "name", "NAME", help: "What others see you as (default: host or guest)")
    fileprivate static let socks: Option = .value(
        "socks", "HOST:PORT", help: "Go through this SOCKS port (default for onions: \(HostAndPort.torSOCKS))")
    fileprivate static let literal: Option = .flag("literal", help: "Send every line as it is, even one like /quit")
}

/// How long a chat's lines are kept, as it is typed and shown.
package enum Lifetime {
    static let spellings: [String] = ["1h", "6h", "1d", "7d", "30d"]
    package static let expected: String = spellings.listed(with: "or")

    package static func seconds(_ text: String) -> Int? {
        Quantity.seconds(text).flatMap { RetentionAgreement.lifetimes.contains($0) ? $0 : nil }
    }

    package static func text(_ seconds: Int) -> String {
        spellings.first { Quantity.seconds($0) == seconds } ?? "\(seconds)s"
    }
}

extension Arguments {
    func address(_ option: Option) throws(UsageError) -> HostAndPort? {
        try value(option, expected: "a host and a port, such as 127.0.0.1:8800", as: HostAndPort.init)
    }

    func listeningAddress() throws(UsageError) -> HostAndPort {
        guard let address = try address(.listen) else { throw error(.missingArgument(Option.listen.spelling)) }
        return address
    }
}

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
    package let showsQRCode: Bool
    package let printsTimes: Bool
    package let rekeying: RekeyThresholds
    /// The keys of a chat with `--peer`.
    package let proof: PeerProof?
    package let relay: RelayURL
    package let proxy: HostAndPort?
    package let token: RelayToken?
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
        showsQRCode = arguments.has(.inviteCode)
        printsTimes = arguments.has(.times)
        rekeying = try Self.rekeying(arguments)
        guard arguments.has(.peer) || !arguments.has(.ownKey) else {
            throw Failure(.missingArgument, "--key is of use only with --peer", hint: "Add --peer KEY.")
        }
        let socks: HostAndPort? = try arguments.address(.socks)
        token = try RelayToken(context)

        invite = role == .host ? nil : try Self.invite(to: kind, arguments, context.files)
        relay = try Self.relay(of: invite, arguments)
        if kind == .room, !relay.isOnion, !arguments.has(.noTor) {
            throw Failure(
                .incompatibleOptions, "\(relay) is not an onion service, so it would see who is in the room",
                hint: "Use a relay that runs with --onion. On a private network, pass --no-tor.")
        }
        proxy = socks ?? (relay.isOnion ? .torSOCKS : nil)
        proof = try arguments.value(.peer).map { [proxy] in try PeerProof(peer: $0, proxy: proxy, context) }
    }

    private static func rekeying(_ arguments: Arguments) throws -> RekeyThresholds {
        let (posts, seconds) = (RekeyThresholds.postsRange, RekeyThresholds.secondsRange)
        return RekeyThresholds(
            posts: try arguments.value(.rekeyAfter, expected: "a number from 1 to \(posts.upperBound)") {
                Int($0).flatMap { posts.contains($0) ? $0 : nil }
            },
            seconds: try arguments.value(.rekeyEvery, expected: "a duration from 1s to 1d") {
                Quantity.seconds($0).flatMap { seconds.contains($0) ? $0 : nil }
            })
    }

    /// Returns the relay that a guest's invite names, or that a host has given with `--relay`.
    private static func relay(of invite: Invite?, _ arguments: Arguments) throws -> RelayURL {
        if let invite {
            guard let relay = RelayURL(invite.relay) else { throw MessagingError.badInvite }
            return relay
        }
        let expected = "ws://HOST:PORT, wss://HOST/PATH or ws://ADDRESS.onion"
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
        let offered: Kind = invite.roomVersion == nil ? .chat : .room
        guard offered == kind else {
            throw Failure(.badData, "that invite is for a \(offered)", hint: "Run 'cypher \(offered) join'.")
        }
        if invite.kind == .provenChat, !arguments.has(.peer) {
            throw Failure(
                .missingArgument, "the host passed --peer, so each side must prove its key",
                hint: "Name the host's key with --peer KEY. The invite is not used up.")
        }
        if invite.kind == .chat, arguments.has(.peer) {
            throw Failure(
                .incompatibleOptions, "the host did not pass --peer: the invite is of version 1, which proves no key",
                hint: "Ask the host for a new chat with --peer.")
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

extension [Option] {
    static let talk: [Option] = [.name, .socks, .tokenFile, .literal, .times]
}
