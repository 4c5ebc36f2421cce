import OpenPGP
import Platform
import Primitives
import Sealing

/// Makes keys and the vault consistent again during a recovery past damage, and notes what the user should know.
package final class KeyringRepairer: Repairer {
    /// The names of the vault items that were dropped, since a part of their contents is lost.
    package private(set) var lostItems: [String] = []
    /// How many vault items were dropped because the vault's key is lost, and their names with it.
    package private(set) var keylessItemCount: Int = 0
    /// The secrets that are kept although the row with their certificate is lost.
    package private(set) var orphanedSecrets: [Fingerprint] = []

    package init() {}

    package func expectedSecrets(in domain: Domain, by snapshot: Snapshot) throws -> [[UInt8]] {
        guard domain == .secretKeys else { return [] }
        return try snapshot.all(in: .keys).flatMap { try StoredKey(decoding: $0.value).secrets.map(\.bytes) }
    }

    package func possibleKeys(in domain: Domain, generations: [[UInt8]]) -> [[UInt8]] {
        switch domain {
        case .vaultKey: generations
        case .settings: Setting.allCases.map(\.key)
        default: []
        }
    }

    package func hasAllSecrets(of domain: Domain, in snapshot: Snapshot) throws -> Bool {
        try domain == .vaultKey && snapshot.keylessItemCount() == 0
    }

    package func repair(_ transaction: Transaction, after lost: [Part], with authentication: Authentication) throws {
        keylessItemCount = try transaction.keylessItemCount()
        lostItems = try transaction.dropIncompleteVaultItems(with: authentication)
        try transaction.repairVault(after: lost, with: authentication)
        try transaction.repairKeys(after: lost)
        orphanedSecrets = try transaction.orphanedSecrets()
    }
}

extension Keyring {
    /// The secrets whose certificate a recovery has lost. No backup holds them until that is imported again.
    package func orphanedSecrets() throws -> [Fingerprint] { try read { try $0.orphanedSecrets() } ?? [] }
}

extension Snapshot {
    fileprivate func keylessItemCount() throws -> Int {
        try keys(in: .vaultKey).isEmpty ? keys(in: .vaultItems).count : 0
    }

    /// The sealed secrets that no stored key claims. They are there if a recovery has had to leave a key's row behind.
    func orphanedSecrets() throws -> [Fingerprint] {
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

    /// Nothing can read such an item, and it would stop every backup. Returns the names that are known.
    fileprivate func dropIncompleteVaultItems(with authentication: Authentication) throws -> [String] {
        guard let keyID = try keys(in: .vaultKey).first else { return [] }
        let key = try VaultKey(unseal(keyID, in: .vaultKey, with: authentication), id: keyID)
        var names: [String] = []
        for id in try keys(in: .vaultItems) {
            var name: String?
            do {
                let label = try key.open(vaultRow(id))
                name = label.item.name
                try copyContents(of: id, label, to: DiscardingSink())
            } catch SealingError.damaged {
                try removeVaultItem(id)
                if let name { names.append(name) }
            }
        }
        return names
    }
}
