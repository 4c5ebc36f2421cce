import CommandSupport
import Keyring
import Messaging
import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension Command<Context> {
    static let keygen: Self = Command(
        name: "keygen",
        aliases: ["generate"],
        summary: "Make a new key",
        details: """
            Prints the fingerprint. Your first key sets the store up: you choose its passphrase and get a recovery \
            code. A revocation certificate is stored with each key.
            """,
        examples: [
            Example("Make a key that every OpenPGP program reads", #"cypher keygen "Ann <ann@example.org>""#),
            Example("Make one on a server", #"cypher keygen "Builds <ci@example.org>" --no-passphrase --expires 1y"#),
        ],
        operands: [.userIDs],
        options: [.profile, .expires] + .setUp,
        section: Section.keys
    ) { arguments, context in
        let now: Time = .now
        let profile: Profile = try arguments.profile()
        let userIDs: [UserID] = try arguments.values(.userIDs).unique.map { try arguments.userID($0) }
        let expiry: Expiry? =
            try arguments.value(.expires, expected: Expiry.expected) { Expiry($0, now: now) } ?? Expiry("3y", now: now)

        // A key whose fingerprint cannot be printed is taken back, but a store that was set up for it would stay.
        try File.standardOutput.checkWritable()
        let keyring: Keyring = try context.keyring()
        let key: StoredKey = try keyring.add(NewKey(profile, userIDs: userIDs, expires: expiry?.time, at: now)) { key in
            try Console.output.line("\(key.fingerprint)")
        }
        let until: String = expiry?.time.map { "It expires on \($0.date)." } ?? "It never expires."
        Console.error.note("Made a key for \(userIDs.map(\.text).listed(with: "and")). \(until)")
        Console.nextSteps([
            ("Back it up:", "cypher export \(key.fingerprint.keyID) --secret -o secret-key.asc"),
            ("Share it:", "cypher export \(key.fingerprint.keyID) -o certificate.asc"),
        ])
        if !profile.isReadByGnuPG {
            Console.note("GnuPG cannot read this key. For people who use it, make a key with the default profile.")
        }
    }
}

extension Operand {
    fileprivate static let userIDs: Operand = .oneOrMore("USERID", help: "Who you are, in quotes: \"Name <address>\"")
}

extension Option {
    fileprivate static let expires: Option = .value(
        "expires", "WHEN", kind: .suggested(["1y", "3y", "never"]), help: "A duration, a date or never (default: 3y)")
}
