import OpenPGP
import Sealing

/// Finds the keys that may have been stolen. A thief can put a key into a certificate of their own, so every
/// certificate that holds the key is asked, in some key files and in the store. Answers are remembered.
package final class HardRevocations {
    let index: RevocationIndex
    /// The files' copies of each certificate, and the certificates in the files that hold each key.
    private let copies: [Fingerprint: [ParsedCertificate]]
    private var holders: [Fingerprint: [Fingerprint]] = [:]
    private let verified: [Fingerprint: [Certificate]]
    private var certificates: [Fingerprint: Certificate?] = [:]
    private var found: [Fingerprint: [(holder: Fingerprint, revocation: Revocation)]] = [:]

    /// `verified` are those certificates of `file` that need no second check.
    package init(in file: KeyFile = KeyFile(), verified: [Certificate] = []) {
        index = file.index()
        copies = Dictionary(grouping: file.certificates, by: \.fingerprint)
        self.verified = Dictionary(grouping: verified, by: \.fingerprint)
        for copy in file.certificates {
            for key in copy.keys { holders[key.fingerprint, default: []].append(copy.fingerprint) }
        }
    }

    /// The hard revocation of `key`, as a primary key or as a subkey that gave its consent.
    package func revocation(of key: PublicKey, in keyring: Keyring? = nil) throws -> Revocation? {
        try all(of: key, in: keyring).first?.revocation
    }

    /// The hard revocation of a key on which trust in `stored` would rest: its primary key, or the subkey by which
    /// `query` names it.
    package func revocation(voiding stored: StoredKey, namedBy query: String, in keyring: Keyring) throws
        -> Revocation?
    {
        try revocation(of: stored.certificate.primaryKey, in: keyring)
            ?? revocation(ofSubkey: query, of: stored, in: keyring)
    }

    /// The hard revocation of the subkey that `query` names, if it does. One in `stored` itself does not count, since a
    /// certificate goes on answering to the subkeys that it has revoked.
    package func revocation(ofSubkey query: String, of stored: StoredKey, in keyring: Keyring) throws -> Revocation? {
        guard let handle = KeyHandle(parsing: query) else { return nil }
        return try stored.certificate.keys.dropFirst().filter { handle.matches($0.fingerprint) }
            .flatMap { try all(of: $0, in: keyring) }.first { $0.holder != stored.fingerprint }?.revocation
    }

    private func all(of key: PublicKey, in keyring: Keyring?) throws -> [(holder: Fingerprint, revocation: Revocation)]
    {
        if let known = found[key.fingerprint] { return known }
        let holding: [Certificate] = try keyring?.read { try self.holding(key, $0) } ?? holding(key, nil)
        let revoked: [(holder: Fingerprint, revocation: Revocation)] = holding.compactMap { holder in
            holder.hardRevocation(of: key).map { (holder.fingerprint, $0) }
        }
        found[key.fingerprint] = revoked
        return revoked
    }

    /// The key alone stands in for its own certificate, since its revocation may have come without that.
    private func holding(_ key: PublicKey, _ store: Snapshot?) throws -> [Certificate] {
        let stored: [Fingerprint] = try store?.fingerprints(.keyID(key.fingerprint.keyID)) ?? []
        let holding: [Certificate] = try (holders[key.fingerprint, default: []] + stored).unique.compactMap {
            try certificate($0, store)
        }
        guard !holding.contains(where: { $0.fingerprint == key.fingerprint }) else { return holding }
        return try holding + [revoked(Certificate(unsigned: key), store)]
    }

    /// All copies of one certificate, joined with the revocations that stand apart from them.
    private func certificate(_ fingerprint: Fingerprint, _ store: Snapshot?) throws -> Certificate? {
        if let known = certificates[fingerprint] { return known }
        let given: [Certificate] =
            verified[fingerprint] ?? copies[fingerprint, default: []].compactMap { try? $0.verified() }
        let stored: [Certificate] = try store?.key(fingerprint).map { [$0.certificate] } ?? []
        // The store's own revocations have been tried on what it holds.
        let whole: Certificate? =
            try copies.isEmpty && index.isEmpty
            ? stored.first : (stored + given).joined().first.map { try revoked($0, store) }
        certificates[fingerprint] = .some(whole)
        return whole
    }

    private func revoked(_ certificate: Certificate, _ store: Snapshot?) throws -> Certificate {
        try store.map { try certificate.applying(index, $0) } ?? certificate.applying(index)
    }
}
