import CommandSupport
import Keyring
import OpenPGP
import Terminal

extension Command<Context> {
    static let contact: Self = Command(
        name: "contact",
        summary: "Record that you have compared a fingerprint",
        examples: contactVerify.examples,
        subcommands: [.contactVerify, .contactUnverify],
        section: Section.upkeep
    )

    private static let contactVerify: Self = Command(
        name: "verify",
        summary: "Mark a key as verified",
        details: """
            Get the fingerprint from its owner, by another way than the key came. The mark stays in your store. If \
            several keys claim the address, it now leads to this one.
            """,
        examples: [Example("Type what Bob reads out to you", "cypher contact verify bob@example.org FINGERPRINT")],
        operands: [.key, .fingerprint]
    ) { arguments, context in
        let text: String = arguments.values(.fingerprint).joined(separator: " ")
        guard case .fingerprint(let fingerprint)? = KeyHandle(parsing: text) else {
            throw arguments.error(.badValue(text, for: "FINGERPRINT", expected: "all 40 or 64 digits"))
        }
        let (key, moved, kept) = try context.keyring().markVerified(arguments.required(.key), fingerprint: fingerprint)
        Console.error.note("Verified \(key.name).")
        if let revocation = try KnownRevocations().hardRevocation(
            of: key.certificate.primaryKey, store: context.keyring())
        {
            Console.warning("\(KeyProblem.revoked(revocation)), so it cannot be used")
        }
        for address in moved { Console.note("\(address) now leads to this key, and no longer to another") }
        for address in kept {
            Console.warning(
                "\(address) stays with a key that is yours or verified. "
                    + "To change that, run 'cypher contact verify \(address) \(fingerprint)'.")
        }
    }

    private static let contactUnverify: Self = Command(
        name: "unverify",
        summary: "Take the mark back",
        examples: [Example("No longer be sure of Bob's key", "cypher contact unverify bob@example.org")],
        operands: [.key]
    ) { arguments, context in
        let key: StoredKey = try context.listedKey(arguments.required(.key))
        try context.keyring().unmarkVerified(key)
        Console.error.note("The key of \(key.name) is not marked as verified.")
    }
}

extension Operand {
    fileprivate static let fingerprint: Operand = .oneOrMore(
        "FINGERPRINT", help: "As its owner gave it; spaces are fine")
}
