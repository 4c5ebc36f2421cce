import Keyring
import OpenPGP
import Terminal

extension Command<Context> {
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
        let keyring: Keyring = try context.keyring()
        let (key, subkey) = try keyring.rotate(keyring.ownKey(arguments.required(.key)))
        Console.error.note("New messages to \(key.name) go to the subkey \(subkey.fingerprint).")
        Console.error.note("It is in no backup yet.")
        Console.publish(key, backingUp: true)
    }
}
