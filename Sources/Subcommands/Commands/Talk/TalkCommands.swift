import Messaging
import Primitives
import Terminal

extension Command<Context> {
    static let chat: Self = Command(
        name: "chat",
        summary: "Talk with one person, under keys that end with the chat",
        details: """
            One of you hosts, and gives the other the invite in some private way. Neither needs a key or a store. \
            Type /help in a chat for its commands.

            In a pipe, each line of input is sent and each line received is printed. The chat ends when the input \
            has ended and been delivered, or when the other side leaves. With no input at all, it only listens.
            """,
        examples: [
            Example("Start a chat", "cypher chat host --relay ws://relay.example.org:8800 --name Ann"),
            Example("Join it, and paste the invite when asked", "cypher chat join --name Bob"),
        ],
        subcommands: [.chatHost, .chatJoin],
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
        ],
        options: [.relayURL] + .talk + [.keepLines] + .setUp,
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
        ],
        operands: [.invite],
        options: [.inviteFile] + .talk + [.keepLines] + .setUp,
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
        options: [.relayURL] + .talk + [.approveAll, .highSecurity, .noTor],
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

    static let approveAll: Option = .flag("approve-all", help: "Let in everyone who has the invite, until you /kick")
    static let highSecurity: Option = .flag(
        "high-security", help: "Show messages for 60 seconds, not 5 minutes; a host's choice holds for all")
    static let noTor: Option = .flag("no-tor", help: "Allow a relay that is no onion service, and sees your address")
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
