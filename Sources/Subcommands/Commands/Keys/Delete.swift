import CommandSupport
import Keyring
import OpenPGP
import Terminal

extension Command<Context> {
    static let delete: Self = Command(
        name: "delete",
        summary: "Remove a key from the store",
        details: """
            A key of your own needs --secret and its whole fingerprint. Deleting does not revoke: others can go on \
            encrypting to the key.
            """,
        examples: [Example("Forget a contact", "cypher delete bob@example.org")],
        operands: [.key],
        options: [.secret],
        section: Section.keys
    ) { arguments, context in
        let query: String = try arguments.required(.key)
        let key: StoredKey = try context.listedKey(query)
        let name: String = "\(key.fingerprint) of \(key.name)"
        if key.hasSecrets {
            guard arguments.has(.secret), KeyHandle(parsing: query) == .fingerprint(key.fingerprint) else {
                throw Failure(
                    .missingArgument, "deleting a secret key takes --secret and its whole fingerprint",
                    hint: "Back it up first, then run 'cypher delete \(key.fingerprint) --secret'.")
            }
            try context.confirmTwice(
                "delete the secret key \(name)",
                warning: (key.isBackedUp ? "" : "This key has no backup. ")
                    + "Without it, messages to it can never be read again.",
                byTyping: String(key.fingerprint.description.suffix(8)))
        } else {
            guard !arguments.has(.secret) else { throw KeyringError.notOwnKey(key.name) }
            try context.confirm("delete the certificate \(name)")
        }
        try context.keyring().delete(key)
        Console.error.note("Deleted \(name).")
    }
}

extension Option {
    fileprivate static let secret: Option = .flag("secret", help: "Delete a key of your own, with its secrets")
}
