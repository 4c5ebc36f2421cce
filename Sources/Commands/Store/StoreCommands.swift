import Terminal

extension Command<Context> {
    static let store: Self = Command(
        name: "store",
        summary: "Look after the store that holds your keys",
        examples: [Example("Set a new passphrase with the recovery code", "cypher store recover")],
        subcommands: [.storeRecover],
        section: Section.store
    )
}
