import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let certify: Self = Command(
        name: "certify",
        summary: "Vouch for someone's user ID with a signature",
        details: """
            Prints their certificate with your certification, for them to import and publish. It does not mark the \
            key as verified, and your own exports of it do not carry the certification.
            """,
        examples: [
            Example(
                "Vouch for Bob", #"cypher certify bob@example.org --user-id "Bob <bob@example.org>" -o for-bob.asc"#)
        ],
        operands: [.key],
        options: [.userID, .certifier] + .openPGPOutput,
        section: Section.upkeep
    ) { arguments, context in
        let userID = UserID(try arguments.required(.userID))
        let keyring: Keyring = try context.keyring()
        let query: String = try arguments.required(.key)
        let key: StoredKey = try keyring.key(query)
        let voiding: Revocation? = try KnownRevocations().hardRevocation(
            voiding: key.certificate, namedBy: query, store: keyring)
        if let problem = key.certificate.problem(at: .now) ?? voiding.map(KeyProblem.revoked) {
            throw Failure(.other, "cannot certify \(key.fingerprint): \(problem)", hint: problem.recipientHint)
        }
        guard let bound = key.certificate.userIDs.first(where: { $0.text.utf8.elementsEqual(userID.bytes) }),
            try key.certificate.validated(at: .now).binds(bound)
        else { throw KeyringError.unknownUserID(userID.text, of: key.fingerprint) }
        let certifier: StoredKey = try arguments.value(.certifier).map(keyring.ownKey) ?? keyring.defaultKey(at: .now)
        let output: OpenPGPOutput = try context.openPGPOutput()
        try context.confirm(
            "certify it as \(certifier.name)",
            warning:
                "You are about to tell everyone that \(key.fingerprint.grouped) belongs to \(userID.text)."
        )

        let certified: Certificate = try keyring.editor(of: certifier, to: "certify as").certifying(
            bound, of: key.certificate)
        try output.write(certified.packets, of: [certified])
        try keyring.keep(certified: certified)
        try output.commit()
        Console.error.note("Certified \(userID.text). Send this to its owner, who can publish it.")
        certifier.warnIfExpiring([], at: .now)
    }
}

extension Option {
    fileprivate static let userID: Option = .value("user-id", "USERID", help: "The whole user ID, exactly")
    fileprivate static let certifier: Option = .value(
        "key", short: "k", "KEY", kind: .key, help: "Certify with this key of yours, not the default one")
}
