import Keyring
import Messaging
import OpenPGP
import Terminal

extension Command<Context> {
    static let userID: Self = Command(
        name: "userid",
        summary: "Add a name or an address to your key",
        details: "'cypher revoke KEY --user-id USERID' takes one back.",
        examples: userIDAdd.examples,
        subcommands: [.userIDAdd],
        section: Section.upkeep
    )

    private static let userIDAdd: Self = Command(
        name: "add",
        summary: "Add a user ID",
        examples: [Example("Add a work address", #"cypher userid add ann@example.org "Ann <ann@work.example>""#)],
        operands: [.key, .userID]
    ) { arguments, context in
        let userID: UserID = try arguments.userID(arguments.required(Operand.userID))
        let keyring: Keyring = try context.keyring()
        let key: StoredKey = try keyring.ownKey(arguments.required(.key))
        let entry: ImportReport.Entry = try keyring.save(keyring.editor(of: key, to: "change").adding(userID))
        Console.error.note("Added \(userID.text) to \(entry.key.fingerprint).")
        entry.warn()
        Console.publish(entry.key)
    }
}

extension Operand {
    fileprivate static let userID: Operand = .required("USERID", help: "In quotes: \"Name <address>\"")
}
