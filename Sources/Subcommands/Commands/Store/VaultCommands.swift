import CommandSupport
import Keyring
import Platform
import Primitives
import Sealing
import Store
import Terminal
import Vault

extension Command<Context> {
    static let vault: Self = Command(
        name: "vault",
        summary: "Keep notes and files in the store",
        details: "Names and contents need the passphrase, as secret keys do. An item can be given an expiry.",
        examples: [
            Example("Keep a file", "cypher vault put taxes taxes.pdf"),
            Example("Read it again", "cypher vault get taxes -o taxes.pdf"),
        ],
        subcommands: [.vaultPut, .vaultGet, .vaultList, .vaultDelete, .vaultPurge],
        section: Section.store
    )

    private static let vaultPut: Self = Command(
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
        let vault = try Vault.purged(in: context.session())
        try context.passphrases.checkOptions(against: context.session().store())
        let retention: Retention = try chosen ?? Retention(defaultOf: context.keyring())
        let input: Progress = try context.files.data(arguments.value(.input), label: "Reading")
        defer { input.stop() }

        let item: VaultItem = try vault.put(
            name, from: input, lifetime: retention.lifetime, replacing: arguments.has(.replace))
        let until: String = item.expires.map { " It expires at \($0.dateAndTime)." } ?? ""
        Console.error.note("Stored '\(name)' (\(ByteCount(item.size))).\(until)")
    }

    private static let vaultGet: Self = Command(
        name: "get",
        summary: "Write an item out",
        details: "Nothing is written until all of it is authenticated. An expired item is a missing one.",
        examples: [
            Example("Read a note", "cypher vault get door-code"),
            Example("Get a file back", "cypher vault get taxes -o taxes.pdf"),
        ],
        operands: [.itemName],
        options: .output
    ) { arguments, context in
        let vault = try Vault.purged(in: context.session())
        let output = try context.output(isPrivate: true)
        try vault.open(arguments.required(.itemName)).contents.copy(to: output.sink)
        try output.sink.finish()
        try output.commit()
    }

    private static let vaultList: Self = Command(
        name: "list",
        aliases: ["ls"],
        summary: "List the items, with their sizes and expiries",
        examples: [Example("List them for a script", "cypher vault list --json")],
        options: [.json]
    ) { arguments, context in
        let items: [VaultItem] = try Vault.purged(in: context.session()).items()
        if arguments.has(.json) { return try Console.output.json(.array(items.map(\.json))) }
        if items.isEmpty {
            return Console.error.note("The vault is empty. 'cypher vault put' stores a note or a file.")
        }
        try Console.output.lines(Table([["NAME", "SIZE", "CREATED", "EXPIRES"]] + items.map(\.cells)).lines())
    }

    private static let vaultDelete: Self = Command(
        name: "delete",
        summary: "Erase an item",
        examples: [Example("Erase it without being asked", "cypher vault delete door-code --yes")],
        operands: [.itemName]
    ) { arguments, context in
        let name = try arguments.required(.itemName)
        let vault = try Vault.purged(in: context.session())
        guard try vault.contains(name) else { throw VaultError.noSuchItem(name) }
        try context.confirm("delete '\(name)' from the vault")
        try vault.delete(name)
        Console.error.note("Deleted '\(name)'.")
    }

    private static let vaultPurge: Self = Command(
        name: "purge",
        summary: "Erase the items that have expired",
        details: "It never needs the passphrase, and says nothing if nothing has expired, so a timer can run it.",
        examples: [Example("Erase them now", "cypher vault purge")]
    ) { _, context in
        let count: Int = try Vault(context.session()).purge()
        if count > 0 { Console.error.note("Erased \(count.counting("expired item")).") }
    }
}

extension Vault {
    /// Returns the vault after erasing what has expired. If that fails, as in a read-only home, the user is warned and
    /// the other items can still be read.
    static func purged(in session: StoreSession) throws -> Vault {
        let vault = Vault(session)
        guard try session.store() != nil else { return vault }
        do {
            try vault.purge()
        } catch let error where error is StoreError || error is SealingError {
            Console.warning("expired items may be left in the vault: \(error)")
        }
        return vault
    }
}

extension VaultItem {
    fileprivate var json: JSON {
        ["name": JSON(name), "size": JSON(size), "created": JSON(created.rfc3339), "expires": JSON(expires?.rfc3339)]
    }

    fileprivate var cells: [DisplayText] {
        ["\(name)", "\(ByteCount(size))", "\(created.date)", "\(expires?.dateAndTime ?? "never")"]
    }
}

/// How long a vault item is to be kept, as it is typed.
struct Retention {
    static let expected: String = "a duration such as 1h, 7d or 1y, or forever"
    static let suggestions: [String] = ["1h", "6h", "1d", "7d", "30d", "forever"]

    /// The number of seconds, or nil for forever.
    let lifetime: Int?

    /// Returns nil for a duration of zero, and for one that ends after the year 9999.
    init?(_ text: String) {
        lifetime = Quantity.seconds(text)
        if text.lowercased() == "forever" { return }
        guard let lifetime, lifetime > 0, lifetime < VaultItem.times.upperBound - .now else { return nil }
    }

    /// Reads the setting `vault-keep`, which is forever unless it is set.
    init(defaultOf keyring: Keyring) throws {
        guard let retention = Retention(try keyring.setting(.vaultKeep) ?? "forever") else {
            throw KeyringError.unreadableSetting(Setting.vaultKeep.rawValue)
        }
        self = retention
    }
}

extension Operand {
    fileprivate static let itemName: Operand = .required("NAME", help: "The item's name, matched exactly")
}

extension Option {
    fileprivate static let keep: Option = .value(
        "keep", "DURATION", kind: .suggested(Retention.suggestions),
        help: "Erase it after this long (default: the setting vault-keep, or forever)")
    fileprivate static let replace: Option = .flag("force", short: "f", help: "Replace an item of the same name")
}
