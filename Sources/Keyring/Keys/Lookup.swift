import OpenPGP
import Platform
import Primitives
import Sealing

extension Keyring {
    /// The one key that `query` names.
    package func key(_ query: String) throws -> StoredKey {
        try found(query) { try $0.choose(among: $0.keys(matching: KeyQuery(query)), for: query) }
    }

    /// The one key of the user's own that `query` names.
    package func ownKey(_ query: String) throws -> StoredKey {
        try found(query) { snapshot in
            let matches: [StoredKey] = try snapshot.keys(matching: KeyQuery(query))
            let own: [StoredKey] = matches.filter(\.isOwn)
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
        let rows: [Block] = try read { try $0.all(in: .keys).map(\.value) } ?? []
        let keys: [StoredKey] = try Resources.system.threads.map(rows) { try StoredKey(decoding: $0) }
        return keys.filter(\.isOwn).sorted { $0.seniority < $1.seniority } + keys.filter { !$0.isOwn }
    }

    /// Every key that `text` names. Text that is no address, fingerprint or key ID may be any part of a user ID.
    package func search(_ text: String) throws -> [StoredKey] {
        guard case .name(let part) = KeyQuery(text) else {
            return try read { try $0.keys(matching: KeyQuery(text)) } ?? []
        }
        return try allKeys().filter { $0.certificate.userIDs.contains { $0.text.lowercased().holds(part) } }
    }

    /// The certificates that hold a key or subkey.
    package func keys(holding handle: KeyHandle) throws -> [StoredKey] {
        try read { try $0.keys(holding: handle) } ?? []
    }

    /// The key that `query` names, as someone to encrypt to. No other key ever stands in for one that is unusable.
    package func recipient(_ query: String, at time: Time) throws -> (key: StoredKey, recipient: Recipient) {
        let parsed: KeyQuery = KeyQuery(query)
        return try found(query) { snapshot in
            let matches: [StoredKey] = try snapshot.keys(matching: parsed)
            let key: StoredKey = try snapshot.choose(among: matches, for: query)
            let others: [StoredKey] = matches.filter { $0.fingerprint != key.fingerprint }
            do {
                let valid: ValidCertificate = try key.certificate.validated(at: time)
                let recipient: Recipient = try valid.recipient()
                if case .handle = parsed { return (key, recipient) }
                guard valid.userIDs.contains(where: { !$0.isRevoked && parsed.matches($0.userID) }) else {
                    throw KeyringError.revokedUserID(query: query, key, others: others)
                }
                return (key, recipient)
            } catch let problem as KeyProblem {
                throw KeyringError.unusableRecipient(query: query, key, problem, others: others)
            }
        }
    }

    private func found<Value>(_ query: String, by search: (Snapshot) throws -> Value) throws -> Value {
        guard let value = try read(search) else { throw KeyringError.unknownKey(query) }
        return value
    }
}
