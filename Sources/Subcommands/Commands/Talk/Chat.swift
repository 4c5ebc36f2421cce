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
    ) { arguments, context in
        let settings = try TalkSettings(.chat, as: .host, arguments, context)
        try context.network.runChat(settings, archive: ChatArchive(context))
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
    ) { arguments, context in
        let settings = try TalkSettings(.chat, as: .guest, arguments, context)
        try context.network.runChat(settings, archive: ChatArchive(context))
    }
}

extension Option {
    static let keepLines: Option = .value(
        "keep", "DURATION", kind: .suggested(Lifetime.spellings),
        help: "Keep lines in the vault for \(Lifetime.expected), if the other side asks for the same")
}

/// How long a chat's lines are kept, as it is typed and shown.
package enum Lifetime {
    static let spellings: [String] = ["1h", "6h", "1d", "7d", "30d"]
    package static let expected: String = spellings.listed(with: "or")

    package static func seconds(_ text: String) -> Int? {
        Quantity.seconds(text).flatMap { Keeping.lifetimes.contains($0) ? $0 : nil }
    }

    package static func text(_ seconds: Int) -> String {
        spellings.first { Quantity.seconds($0) == seconds } ?? "\(seconds)s"
    }
}
