import OpenPGP
import Platform
import Primitives
import Sealing

extension Keyring {
    /// The whole certificate with `subject` revoked. The store has it only after `save`, so that a caller can first
    /// make sure that it can be handed out.
    package func revoking(_ subject: Component.Subject, of key: StoredKey, reason: RevocationReason) throws
        -> Certificate
    {
        let primary: SecretKey = try primarySecret(of: key, to: "revoke")
        // A user ID's revocation counts only if it is its last signature. A key's always does, and must never wait.
        let isUserID: Bool = if case .userID = subject { true } else { false }
        let time: Time = isUserID ? try key.certificate.nextChange() : max(.now, key.certificate.lastChange(asOf: .now))
        let certifier = Certifier(primaryKey: primary, at: time)
        return try certifier.revoking(
            subject, reason: reason, in: certifier.withoutCriticalExpiries(wholeCertificate(of: key)))
    }

    /// Merges a change that the user has made to a certificate.
    @discardableResult
    package func save(_ certificate: Certificate) throws -> StoredKey {
        try write { try $0.merge(PendingImport(certificate: certificate)).key }
    }

    func primarySecret(of key: StoredKey, to verb: String) throws -> SecretKey {
        guard key.hasSecret(key.certificate.primaryKey) else { throw KeyringError.noPrimarySecret(key.fingerprint) }
        return try secretKey(key.certificate.primaryKey, to: "\(verb) \(key.name)")
    }
}

extension Certificate {
    package func subkey(_ query: String) throws -> PublicKey {
        let handle: KeyHandle? = KeyHandle(parsing: query)
        guard let subkey = keys.dropFirst().first(where: { handle?.matches($0.fingerprint) ?? false }) else {
            throw KeyringError.unknownSubkey(query, of: fingerprint)
        }
        return subkey
    }

    /// The user ID that is exactly `query`, or else the only one that it names.
    package func userID(_ query: String) throws -> UserID {
        let named: [UserID] = userIDs.filter(KeyQuery(query).matches)
        guard let userID = userIDs.first(where: { $0.text == query }) ?? (named.count == 1 ? named.first : nil) else {
            throw KeyringError.unknownUserID(query, of: fingerprint)
        }
        return userID
    }
}
