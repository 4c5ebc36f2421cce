import OpenPGP
import Platform
import Primitives
import Sealing

extension Keyring {
    /// The one key that `query` names.
    package func key(_ query: String) throws -> StoredKey {
        let key: StoredKey = try self.key(orEncryptionSubkey: query)
        guard key.isNamed(by: query) else { throw KeyringError.onlyListed(query, by: [key]) }
        return key
    }

    /// The same, or the one certificate that lists this encryption subkey. That is a claim which anyone can make, so
    /// this is only for showing and handling the certificate, never for trusting it.
    package func key(orEncryptionSubkey query: String) throws -> StoredKey {
        try found(query) { try $0.choose(among: $0.keys(matching: query), for: query) }
    }

    /// The one key of the user's own that `query` names.
    package func ownKey(_ query: String) throws -> StoredKey {
        try found(query) { snapshot in
            let matches: [StoredKey] = try snapshot.keys(matching: query)
            let own: [StoredKey] = matches.filter(\.hasSecrets)
            if own.isEmpty, let contact = matches.first { throw KeyringError.notOwnKey(contact) }
            return try snapshot.choose(among: own, for: query)
        }
    }

    /// The oldest first.
    package func ownKeys() throws -> [StoredKey] {
        try read { try $0.ownKeys() } ?? []
    }

    /// The one that the user has set, or else the first of their own that can still sign.
    package func defaultKey(at time: Time) throws -> StoredKey {
        if let chosen = try setting(.defaultKey) { return try ownKey(chosen) }
        let own: [StoredKey] = try ownKeys()
        guard let key = own.first(where: { (try? $0.signingKey(at: time)) != nil }) ?? own.first else {
            throw KeyringError.noOwnKey
        }
        return key
    }

    /// The user's own keys, oldest first, and then the others in the order of their fingerprints.
    package func allKeys() throws -> [StoredKey] {
        let keys: [StoredKey] = try read { try $0.allKeys() } ?? []
        return keys.filter(\.hasSecrets).sorted { $0.seniority < $1.seniority } + keys.filter { !$0.hasSecrets }
    }

    /// Every key that `text` names. Text that is no address, fingerprint or key ID may be any part of a user ID.
    package func search(_ text: String) throws -> [StoredKey] {
        guard case .name(let part) = KeyQuery(text) else {
            return try read { try $0.keys(matching: text) } ?? []
        }
        return try allKeys().filter { $0.certificate.userIDs.contains { UserID.folded($0.text).holds(part) } }
    }

    /// The certificates that hold a key or subkey.
    package func keys(holding handle: KeyHandle) throws -> [StoredKey] {
        try read { try $0.keys(holding: handle) } ?? []
    }

    /// The key that `query` names, as someone to encrypt to. No other key ever stands in for one that is unusable.
    /// An encryption subkey that does not name its certificate is written to alone. The revocations in `files` count.
    package func recipient(_ query: String, beside files: HardRevocations = HardRevocations(), at time: Time) throws
        -> (key: StoredKey, recipient: Recipient)
    {
        let (key, others): (StoredKey, [StoredKey]) = try found(query) { snapshot in
            let matches: [StoredKey] = try snapshot.keys(matching: query)
            var key: StoredKey = try snapshot.choose(among: matches, for: query)
            if !files.index.isEmpty { key.certificate = try key.certificate.applying(files.index, snapshot) }
            return (key, matches.filter { $0.fingerprint != key.fingerprint })
        }
        do {
            let valid: ValidCertificate = try key.certificate.validated(at: time)
            let recipient: Recipient = try valid.recipient(
                only: key.isNamed(by: query) ? nil : KeyHandle(parsing: query))
            if let revocation = try files.revocation(voiding: key, namedBy: query, in: self) {
                throw KeyProblem.revoked(revocation)
            }
            let parsed = KeyQuery(query)
            if case .handle = parsed { return (key, recipient) }
            guard valid.userIDs.contains(where: { !$0.isRevoked && parsed.matches($0.userID) }) else {
                throw KeyringError.revokedUserID(query: query, key, others: others)
            }
            return (key, recipient)
        } catch let problem as KeyProblem {
            throw KeyringError.unusableRecipient(query: query, key, problem, others: others)
        }
    }

    /// The certificates with the revocations that the store or `file` has for them.
    package func withKnownRevocations(_ certificates: [Certificate], from file: KeyFile) throws -> [Certificate] {
        let joined: [Certificate] = certificates.joined()
        let index: RevocationIndex = file.index(for: joined)
        return try read { snapshot in
            try joined.map { certificate in
                // One copy may name the revoker, and only the other hold the subkey that is revoked.
                let both: Certificate? = try snapshot.key(certificate.fingerprint)?.certificate.merging(certificate)
                    .applying(index, snapshot)
                return try (both.map(certificate.adding(revocationsOf:)) ?? certificate).applying(index, snapshot)
            }
        } ?? file.revoked(joined)
    }

    private func found<Value>(_ query: String, by search: (Snapshot) throws -> Value) throws -> Value {
        guard let value = try read(search) else { throw KeyringError.unknownKey(query) }
        return value
    }
}

extension Certificate {
    /// Whether the user ID that `query` matches was the key's at `time`, and has not been revoked since. A fingerprint
    /// always is. So is any name of a key that is invalid as a whole, whose verdict then says why.
    package func answers(to query: String, at time: Time, now: Time) -> Bool {
        let parsed = KeyQuery(query)
        if case .handle = parsed { return true }
        guard let then = try? validated(at: time, now: now),
            let present = try? validated(at: now)
        else { return true }
        return present.userIDs.contains { claim in
            guard parsed.matches(claim.userID) else { return false }
            return !claim.isRevoked || claim.hasLapsed && then.binds(claim.userID)
        }
    }
}
