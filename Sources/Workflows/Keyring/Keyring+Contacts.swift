import OpenPGP
import Platform
import Primitives
import Sealing

// Two ways to say that a key is its owner's, of which neither implies the other: a mark that stays in the store, and
// a certification that can be handed on.

/// A stored key's good signature on a user ID of another.
package struct Certification: Sendable {
    package let userID: UserID
    package let certifier: StoredKey
}

extension Keyring {
    /// Marks the key that `query` names and that has `fingerprint`. If the query has an address, that one now leads to
    /// the key. Otherwise all of its unrevoked addresses do, except those `kept` by a valid key that is the user's own
    /// or verified: a fingerprint says whose a key is, not that each address on it is theirs.
    package func markVerified(_ query: String, fingerprint: Fingerprint) throws
        -> (key: StoredKey, moved: [String], kept: [String])
    {
        let parsed = KeyQuery(query)
        guard try session.store() != nil else { throw KeyringError.unknownKey(query) }
        return try write { transaction in
            let matches: [StoredKey] = try transaction.keys(matching: query, at: now)
            guard var key = matches.first(where: { $0.fingerprint == fingerprint }) else {
                throw matches.isEmpty
                    ? KeyringError.unknownKey(query) : .otherFingerprint(query: query, matches: matches)
            }
            key.isVerified = true
            try transaction.save(key)
            let claimed: [String] = key.certificate.validAddresses(at: now).unique
            let disputed: [String] = try (parsed.address.map { [$0] } ?? claimed).filter {
                try transaction.isDisputed($0) && transaction.holder(of: $0) != fingerprint
            }
            let kept: [String] = try disputed.filter { address in
                guard parsed.address == nil, let holder = try transaction.holder(of: address).flatMap(transaction.key)
                else { return false }
                return holder.trust != .unverified && holder.certificate.problem(at: now) == nil
            }
            let moved: [String] = disputed.filter { !kept.contains($0) }
            for address in moved { try transaction.bind(address, to: fingerprint) }
            return (key, moved, kept)
        }
    }

    package func unmarkVerified(_ key: StoredKey) throws {
        try write { try $0.change(key.fingerprint) { $0.isVerified = false } }
    }

    /// Stores the user's certifications apart from the certificate, so that `export` does not hand them on.
    package func keep(certified certificate: Certificate) throws {
        try write { try $0.keep(certified: certificate) }
    }

    /// Returns the certifications on `key` by stored keys, made here or received. Each is verified now.
    package func certifications(on key: StoredKey) throws -> [Certification] {
        let time: Time = now
        return try read { snapshot in
            let whole: Certificate = try snapshot.wholeCertificate(of: key)
            let all: Certificate = try snapshot.certified(key).map(whole.merging) ?? whole
            let certifiers: [StoredKey] = try snapshot.certifiers(of: all)
            let loose: [Signature] = try certifiers.map(\.fingerprint.keyID).flatMap(snapshot.revocations)
            return all.with(pending: loose).certifications(by: certifiers, at: time)
        } ?? []
    }
}

extension Certificate {
    func certifications(by certifiers: [StoredKey], at time: Time) -> [Certification] {
        certifiers.flatMap { certifier in
            userIDs.filter {
                isCertified(as: $0, by: certifier.certificate, at: time + Policy.clockTolerance, now: time)
            }
            .map { Certification(userID: $0, certifier: certifier) }
        }
    }
}

extension Snapshot {
    /// Returns the stored keys that the certificate's certifications name.
    func certifiers(of certificate: Certificate) throws -> [StoredKey] {
        try certificate.claimedCertifiers
            .flatMap { handle in try keys(holding: handle).filter { handle.matches($0.fingerprint) } }
            .unique(by: \.fingerprint)
    }

    /// Returns the user IDs of `key` that the user has certified, with those certifications. Returns nil if there are
    /// none.
    package func certified(_ key: StoredKey) throws -> Certificate? {
        try value(in: .certifications, key: key.fingerprint.bytes).map {
            try key.certificate.merging(stored: $0).filtered { !$0.foreignPackets.isEmpty }
        }
    }
}

extension Transaction {
    /// A certificate that is not stored has no certifications either.
    package func keep(certified certificate: Certificate) throws {
        guard let key = try key(certificate.fingerprint) else { return }
        let all: Certificate = try certified(key)?.merging(certificate) ?? certificate
        try put(all.foreignPackets.encoded, in: .certifications, key: all.fingerprint.bytes)
    }
}
