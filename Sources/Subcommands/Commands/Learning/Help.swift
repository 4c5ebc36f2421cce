import Terminal

extension Command<Context> {
    static let help: Self = Command(
        name: "help",
        summary: "Show the help of a command",
        examples: [Example("Read about one command", "cypher help encrypt")],
        operands: [.command],
        section: Section.learning
    ) { arguments, _ in
        try Cypher.root.route(to: arguments.values(.command)).printHelp()
    }
}

extension Operand {
    fileprivate static let command: Operand = .many(
        "COMMAND", kind: .suggested(Cypher.root.visibleSubcommands.map(\.name)), help: "The command to explain")
}
