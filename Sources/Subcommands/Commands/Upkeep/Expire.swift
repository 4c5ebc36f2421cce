import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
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
        let keyring: Keyring = try context.keyring()
        let (renewed, replaced) = try keyring.editor(of: keyring.ownKey(arguments.required(.key)), to: "renew")
            .settingExpiry(to: expiry.time)
        let key: StoredKey = try keyring.save(renewed).key
        let until: String = expiry.time.map { "expires on \($0.date)" } ?? "never expires"
        Console.error.note("The key of \(key.name) now \(until).")
        for subkey in replaced { Console.note("the subkey \(subkey.fingerprint) was replaced, and stays expired") }
        key.warnOfGaps(at: .now)
        Console.publish(key)
    }
}

extension Operand {
    fileprivate static let when: Operand = .required(
        "WHEN", kind: .suggested(["1y", "3y", "never"]), help: "A duration from now, a date, or never")
}
