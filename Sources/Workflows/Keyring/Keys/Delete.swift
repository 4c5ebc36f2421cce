import Sealing

extension Keyring {
    /// Removes a key with its secrets, unless it has gained some since the user agreed.
    package func delete(_ key: StoredKey) throws {
        try write { transaction in
            guard let current = try transaction.key(key.fingerprint) else { return }
            guard current.secrets == key.secrets else { throw KeyringError.changedMeanwhile(key.fingerprint) }
            try transaction.remove(current)
        }
    }
}
