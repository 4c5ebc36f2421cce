import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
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
        let keyring: Keyring = try context.keyring()
        let key: StoredKey = try keyring.ownKey(arguments.required(.key))
        let (subject, name) = try arguments.subject(in: key)
        let given: Reason? = try arguments.choice(.reason, as: Reason.self)
        let reason: RevocationReason = arguments.has(.userID) ? .userIDNoLongerValid : given?.code ?? .unspecified
        let output: OpenPGPOutput = try context.openPGPOutput()
        try context.confirm("revoke \(name)", warning: "A revocation cannot be taken back.")

        let revoked: Certificate = try keyring.editor(of: key, from: keyring.wholeCertificate(of: key), to: "revoke")
            .revoking(subject, reason: reason)
        try output.write(revoked.packetsToPublish(), of: [revoked])
        let saved: StoredKey = try keyring.save(revoked).key
        try output.commit(durably: true)
        Console.error.note("Revoked \(name).")
        saved.warnOfGaps(at: .now)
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

extension Option {
    fileprivate static let subkey: Option = .value("subkey", "FPR", help: "Revoke only this subkey")
    fileprivate static let userID: Option = .value("user-id", "USERID", help: "Revoke only this user ID")
    fileprivate static let reason: Option = .value("reason", "REASON", kind: .cases(of: Reason.self), help: "Say why")
}

extension Certificate {
    fileprivate func subkey(_ query: String) throws -> PublicKey {
        let handle: KeyHandle? = KeyHandle(parsing: query)
        guard let subkey = keys.dropFirst().first(where: { handle?.matches($0.fingerprint) ?? false }) else {
            throw KeyringError.unknownSubkey(query, of: fingerprint)
        }
        return subkey
    }

    /// The user ID that is exactly `query`, or else the only one that it names.
    fileprivate func userID(_ query: String) throws -> UserID {
        let named: [UserID] = userIDs.filter(KeyQuery(query).matches)
        guard let userID = userIDs.first(where: { $0.text == query }) ?? (named.count == 1 ? named.first : nil) else {
            throw KeyringError.unknownUserID(query, of: fingerprint)
        }
        return userID
    }
}
