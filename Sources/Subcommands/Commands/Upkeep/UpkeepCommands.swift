import CommandSupport
import Keyring
import OpenPGP
import Platform
import Terminal

extension Command<Context> {
    static let expire: Self = Command(
        name: "expire",
        aliases: ["renew"],
        summary: "Renew your key, or change when it expires",
        details: """
            The primary key and its subkeys move together, also once they have lapsed. Revoked subkeys, and those \
            that a newer one has relieved, stay as they are. Self-signatures over SHA-1 are replaced.
            """,
        examples: [Example("Renew a key for two years from now", "cypher expire ann@example.org 2y")],
        operands: [.key, .when],
        section: Section.upkeep
    ) { arguments, context in
        let expiry: Expiry = try arguments.required(.when, expected: Expiry.expected) { Expiry($0, now: .now) }
        let keyring = try context.keyring()
        let (renewed, replaced) = try keyring.editor(of: keyring.ownKey(arguments.required(.key)), to: "renew")
            .settingExpiry(to: expiry.time)
        let key: StoredKey = try keyring.save(renewed).key
        let until: String = expiry.time.map { "expires on \($0.date)" } ?? "never expires"
        Console.error.note("The key of \(key.name) now \(until).")
        for subkey in replaced { Console.note("the subkey \(subkey.fingerprint) was replaced, and stays expired") }
        key.warnOfMissingParts(at: .now)
        key.suggestPublishing()
    }

    static let rotate: Self = Command(
        name: "rotate",
        summary: "Replace the subkey that messages are encrypted to",
        details: """
            The old subkey expires now, and its secret stays, so old messages still open. The fingerprint does not \
            change. An old key that also signs only stops encrypting. No earlier backup holds the new subkey.
            """,
        examples: [Example("Rotate your key", "cypher rotate ann@example.org")],
        operands: [.key],
        section: Section.upkeep
    ) { arguments, context in
        let keyring = try context.keyring()
        let (key, subkey) = try keyring.rotate(keyring.ownKey(arguments.required(.key)))
        Console.error.note("New messages to \(key.name) go to the subkey \(subkey.fingerprint).")
        Console.error.note("It is in no backup yet.")
        key.suggestPublishing(andBackingUp: true)
    }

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
        operands: [.key, .newUserID]
    ) { arguments, context in
        let userID: UserID = try arguments.userID(arguments.required(.newUserID))
        let keyring = try context.keyring()
        let key: StoredKey = try keyring.ownKey(arguments.required(.key))
        let entry: ImportReport.Entry = try keyring.save(keyring.editor(of: key, to: "change").adding(userID))
        Console.error.note("Added \(userID.text) to \(entry.key.fingerprint).")
        entry.printWarnings()
        entry.key.suggestPublishing()
    }

    static let revoke: Self = Command(
        name: "revoke",
        summary: "Revoke your key, a subkey or a user ID",
        details: """
            Revokes it in the store, and prints the certificate to publish. A revoked key still decrypts.

            Without --reason, or as compromised, every signature of the key becomes void. As superseded or retired, \
            those made before stay good.
            """,
        examples: [
            Example("Retire a key", "cypher revoke ann@example.org --reason retired -o revoked.asc"),
            Example("Give up one address", #"cypher revoke ann@example.org --user-id "Ann <ann@work.example>""#),
        ],
        operands: [.key],
        options: [.subkey, .userID, .reason] + .openPGPOutput,
        section: Section.upkeep
    ) { arguments, context in
        let keyring = try context.keyring()
        let key: StoredKey = try keyring.ownKey(arguments.required(.key))
        let (subject, name) = try arguments.subject(in: key)
        let given: Reason? = try arguments.choice(.reason)
        let reason: RevocationReason = arguments.has(.userID) ? .userIDNoLongerValid : given?.code ?? .unspecified
        let output = try context.openPGPOutput()
        try context.confirm("revoke \(name)", warning: "A revocation cannot be taken back.")

        let revoked: Certificate = try keyring.editor(of: key, from: keyring.wholeCertificate(of: key), to: "revoke")
            .revoking(subject, reason: reason)
        try output.write(revoked.packetsToPublish(), of: [revoked])
        let saved: StoredKey = try keyring.save(revoked).key
        try output.commit(durably: true)
        Console.error.note("Revoked \(name).")
        saved.warnOfMissingParts(at: .now)
        Console.error.note("Publish this certificate, and send it to everyone who has the old one.")
    }
}

private enum Reason: String, CaseIterable {
    case compromised, superseded, retired

    var code: RevocationReason {
        switch self {
        case .compromised: .compromised
        case .superseded: .superseded
        case .retired: .retired
        }
    }
}

extension Certificate {
    fileprivate func subkey(_ query: String) throws -> PublicKey {
        guard let handle = KeyHandle(parsing: query),
            let subkey = keys.dropFirst().first(where: { handle.matches($0.fingerprint) })
        else { throw KeyringError.unknownSubkey(query, of: fingerprint) }
        return subkey
    }

    /// Returns the user ID that is exactly `query`, or else the only one that `query` matches.
    fileprivate func userID(_ query: String) throws -> UserID {
        if let exact = userIDs.first(where: { $0.text == query }) { return exact }
        let named = userIDs.filter(KeyQuery(query).matches)
        guard let userID = named.first, named.count == 1 else {
            throw KeyringError.unknownUserID(query, of: fingerprint)
        }
        return userID
    }
}

extension Arguments {
    fileprivate func subject(in key: StoredKey) throws -> (Component.Subject, name: String) {
        try exclusive(.subkey, .userID)
        if let subkey = try value(.subkey).map(key.certificate.subkey) {
            return (.subkey(subkey), "the subkey \(subkey.fingerprint) of \(key.name)")
        }
        if let userID = try value(.userID).map(key.certificate.userID) {
            return (.userID(userID), "the user ID \(userID.text) of \(key.fingerprint)")
        }
        return (.primaryKey(key.certificate.primaryKey), "the key \(key.fingerprint) of \(key.name)")
    }
}

extension Operand {
    fileprivate static let when: Operand = .required(
        "WHEN", kind: .suggested(["1y", "3y", "never"]), help: "A duration from now, a date, or never")
    fileprivate static let newUserID: Operand = .required("USERID", help: "In quotes: \"Name <address>\"")
}

extension Option {
    fileprivate static let subkey: Option = .value("subkey", "FPR", help: "Revoke only this subkey")
    fileprivate static let userID: Option = .value("user-id", "USERID", help: "Revoke only this user ID")
    fileprivate static let reason: Option = .value("reason", "REASON", kind: .cases(of: Reason.self), help: "Say why")
}
