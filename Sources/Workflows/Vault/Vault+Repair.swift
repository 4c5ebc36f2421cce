import Primitives
import Sealing

// These drop what depended on a row that a recovery has lost, and write lost index terms again.

extension Snapshot {
    /// Counts the items that cannot be opened because the vault's key is lost.
    package func keylessItemCount() throws -> Int {
        try keys(in: .vaultKey).isEmpty ? keys(in: .vaultItems).count : 0
    }
}

extension Transaction {
    package func repairVault(after lost: [Part], with authentication: Authentication) throws {
        if let id = try keys(in: .vaultKey).first {
            let secret = try unseal(id, in: .vaultKey, with: authentication)
            // The key's index term may be lost, and an earlier cypher wrote none.
            try sealVaultKey(secret, as: id, with: authentication)
            if lost.mayHaveLostTerms(of: .vaultItems) {
                let key = try VaultKey(secret, id: id)
                for row in try vaultRows() { try save(key.open(row), as: row.id, under: key) }
            }
        } else {
            // No item opens without the vault's key.
            for item in try keys(in: .vaultItems) { try remove(in: .vaultItems, key: item) }
        }
        for key in try keys(in: .vaultChunks) {
            let item = Array(key.prefix(VaultRow.idSize))
            if try !contains(in: .vaultItems, key: item) {
                try remove(in: .vaultChunks, key: key)
            } else if lost.mayHaveLostTerms(of: .vaultChunks), let chunk = try value(in: .vaultChunks, key: key) {
                try put(chunk, in: .vaultChunks, key: key, indexedBy: [item])
            }
        }
    }

    /// Nothing can read such an item, and it would stop every backup. Returns the names that are known.
    package func dropIncompleteVaultItems(with authentication: Authentication) throws -> [String] {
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
