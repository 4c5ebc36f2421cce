import Keyring
import Primitives
import Terminal
import Vault

extension Command<Context> {
    static let vaultPut: Self = Command(
        name: "put",
        summary: "Store a note or a file",
        details: """
            An item holds up to \(ByteCount(VaultItem.sizeLimit)), and keeps the expiry that it is given now. The \
            original file is left where it is.
            """,
        examples: [
            Example("Keep a file", "cypher vault put taxes taxes.pdf"),
            Example("Type a note that lasts a week", "cypher vault put door-code --keep 7d"),
        ],
        operands: [.itemName, .input],
        options: [.keep, .replace] + .setUp
    ) { arguments, context in
        let name: String = try arguments.required(.itemName)
        try VaultItem.check(name: name)
        let chosen: Retention? = try arguments.value(.keep, expected: Retention.expected, as: Retention.init)
        let vault: Vault = try context.vault()
        try context.passphrases.checkOptions(against: context.keyring().session.store())
        let retention: Retention = try chosen ?? Retention(defaultOf: context.keyring())
        let input: Progress = try context.files.data(arguments.value(.input), label: "Reading")
        defer { input.stop() }

        let item: VaultItem = try vault.put(
            name, from: input, lifetime: retention.lifetime, replacing: arguments.has(.replace))
        let until: String = item.expires.map { " It expires at \($0.dateAndTime)." } ?? ""
        Console.error.note("Stored '\(name)' (\(ByteCount(item.size))).\(until)")
    }
}

extension Option {
    fileprivate static let keep: Option = .value(
        "keep", "DURATION", kind: .suggested(Retention.suggestions),
        help: "Erase it after this long (default: the setting vault-keep, or forever)")
    fileprivate static let replace: Option = .flag("force", short: "f", help: "Replace an item of the same name")
}
