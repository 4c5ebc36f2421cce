import OpenPGP
import Primitives
import Sealing

extension [Part] {
    fileprivate func mayHaveLostTerms(of domain: Domain) -> Bool {
        contains(.index(domain)) || contains(.manifest(domain))
    }
}

// These drop what depended on a lost row, and write lost index terms again, of which the store keeps only hashes.
extension Transaction {
    func repairKeys(after lost: [Part]) throws {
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

    func repairVault(after lost: [Part], with authentication: Authentication) throws {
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
}
