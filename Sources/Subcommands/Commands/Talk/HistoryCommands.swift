import CommandSupport
import Primitives
import Terminal
import Vault

extension Command<Context> {
    static let chatHistory: Self = Command(
        name: "history",
        summary: "List the kept chats, or read one",
        details: "A chat is kept in the vault while both sides ask for that, with --keep or /keep.",
        examples: [
            Example("List them", "cypher chat history"),
            Example("Read one", "cypher chat history 2027-03-01T14:05:09Z-3F2A"),
        ],
        operands: [.chatToRead],
        options: [.json]
    ) { arguments, context in
        let vault = try Vault.purged(in: context.session())
        guard let name = arguments.value(.chatToRead) else {
            return try listChats(in: vault, asJSON: arguments.has(.json))
        }
        let lines: [(line: KeptLine, item: VaultItem)] = try vault.lines(of: vault.chat(named: name))
        guard arguments.has(.json) else {
            return try Console.output.lines(
                lines.map { "\($1.created.dateAndTime)  \(string($0.speaker)): \(string($0.text))" })
        }
        let objects: [JSON] = lines.map { line, item in
            [
                "time": JSON(item.created.rfc3339), "from": JSON(string(line.speaker)), "text": JSON(string(line.text)),
                "expires": JSON(item.expires?.rfc3339),
            ]
        }
        try Console.output.json(.array(objects))
    }

    static let chatForget: Self = Command(
        name: "forget",
        summary: "Erase all that is kept of a chat",
        details: "The other side's copy stays until it expires.",
        examples: [Example("Erase one without being asked", "cypher chat forget 2027-03-01T14:05:09Z-3F2A --yes")],
        operands: [.chatToForget]
    ) { arguments, context in
        let vault = try Vault.purged(in: context.session())
        let name: String = try vault.chat(named: arguments.required(.chatToForget)).name
        try context.confirm("erase the chat \(name) from the vault")
        // A chat that still goes on may have kept more lines while the user was asked.
        for chat in try vault.chats() where chat.name == name { try vault.forget(chat) }
        Console.error.note("Erased the chat \(name).")
    }
}

private func listChats(in vault: Vault, asJSON: Bool) throws {
    var objects: [JSON] = []
    var table = Table([["NAME", "LINES", "EXPIRES", "SPEAKERS"]])
    for chat in try vault.chats() {
        let speakers: [String] = try vault.lines(of: chat).map { string($0.line.speaker) }
        objects.append([
            "name": JSON(chat.name), "started": JSON(chat.started.rfc3339), "lines": JSON(speakers.count),
            "speakers": JSON(speakers.unique), "expires": JSON(chat.expires?.rfc3339),
        ])
        table.add(
            "\(chat.name)", "\(speakers.count)", "\(chat.expires?.dateAndTime ?? "never")",
            "\(speakers.unique.joined(separator: ", "))")
    }
    if asJSON { return try Console.output.json(.array(objects)) }
    if objects.isEmpty { return Console.error.note("No chat is kept. One is if both sides pass --keep.") }
    try Console.output.lines(table.lines())
}

private func string(_ bytes: Block) -> String { String(decoding: bytes, as: UTF8.self) }

extension Vault {
    /// Finds a chat by its name, which may have `chat/` before it, as in the vault's own list.
    fileprivate func chat(named name: String) throws -> KeptChat {
        guard let chat = try chats().first(where: { [$0.name, KeptChat.folder + $0.name].contains(name) }) else {
            throw Failure(
                .missingInput, "no chat '\(name)' is kept",
                hint: "It may have expired. 'cypher chat history' shows what there is.")
        }
        return chat
    }
}

extension Operand {
    fileprivate static let chatToRead: Operand = .optional("NAME", help: "The chat to read; all are listed if left out")
    fileprivate static let chatToForget: Operand = .required(
        "NAME", help: "The chat, as 'cypher chat history' lists it")
}
