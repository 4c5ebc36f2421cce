import OpenPGP
import Primitives
import Sealing

// These drop what depended on a row that a recovery has lost, and write lost index terms again.
extension Transaction {
    package func repairKeys(after lost: [Part]) throws {
        for fingerprint in try keys(in: .keys).compactMap(Fingerprint.init) {
            guard var key = try key(fingerprint) else { continue }
            let secrets = try key.secrets.filter { try contains(in: .secretKeys, key: $0.bytes) }
            guard secrets != key.secrets || lost.mayHaveLostTerms(of: .keys) else { continue }
            key.secrets = secrets
            try save(key)
        }
        guard lost.mayHaveLostTerms(of: .revocations) else { return }
        for row in try all(in: .revocations).map({ try RevocationRow(decoding: $0.value) }) {
            try remove(row)
            try keep(row)
        }
    }

}

extension Keyring {
    /// The secrets whose certificate a recovery has lost. No backup holds them until that is imported again.
    package func orphanedSecrets() throws -> [Fingerprint] { try read { try $0.orphanedSecrets() } ?? [] }
}

extension Snapshot {

    /// The sealed secrets that no stored key claims. They are there if a recovery has had to leave a key's row behind.
    package func orphanedSecrets() throws -> [Fingerprint] {
        let claimed = Set(try keys(.own).flatMap(\.secrets))
        return try keys(in: .secretKeys).compactMap(Fingerprint.init).filter { !claimed.contains($0) }
    }

    fileprivate func isOrphaned(_ secret: Fingerprint) throws -> Bool {
        // Damage to the secrets must not keep a contact out.
        guard (try? contains(in: .secretKeys, key: secret.bytes)) == true else { return false }
        return try !keys(.keyID(secret.keyID)).contains { $0.secrets.contains(secret) }
    }
}

extension Transaction {
    /// Gives `key` the orphaned secrets that belong to it. Anyone can list another's subkey, so they count only for a
    /// key whose primary secret was an orphan too. That is noted, since a later copy may bring more subkeys.
    func adoptOrphanedSecrets(into key: inout StoredKey) throws {
        if try isOrphaned(key.fingerprint) {
            try put([UInt8](), in: .recoveredKeys, key: key.fingerprint.bytes)
        } else if try !key.hasSecrets || !contains(in: .recoveredKeys, key: key.fingerprint.bytes) {
            return
        }
        key.secrets += try key.certificate.keys.map(\.fingerprint).filter {
            try !key.secrets.contains($0) && isOrphaned($0)
        }
    }

}
