import Primitives

/// The outcome of migrating a store whose header has no tag.
package enum Upgrade {
    case done
    /// The recovery key did not fit the mode or the sealed secrets, which cypher never causes, so it was removed.
    case droppedRecoveryKey
    /// The store is as it was, and the next use of the passphrase tries again.
    case failed(any Error)
}

// The migration is not a reseal. A reseal would seal every secret to a recovery key that nothing authenticates, and it
// would retire the device secret, which the user's copies of the store's folder need.
extension ProtectedStore {
    /// Gives the header a tag, and the passphrase a salt that requires one. Returns an authentication for the store as
    /// it is afterwards, whether or not the migration worked.
    func addTag(passphrase: SecretBytes, from old: Authentication) throws -> Authentication {
        guard let gate = opened.header.gate, let cost = gate.stretching?.cost else { return old }
        do {
            let credentials = try Credentials(
                Protection(mode: gate.mode, passphrase: passphrase, makesRecoveryCode: false, cost: cost))
            let (upgraded, authentication, outcome) = try database.write { try migrate(to: credentials, from: old) }
            opened = upgraded
            upgrade = outcome
            _ = try? UnlockCache(of: home)?.drop()
            return authentication
        } catch {
            try read { _ in }
            // Another process may have migrated the store first.
            guard try opened.header.digest() == old.headerDigest else {
                return try opened.authenticate(passphrase: passphrase)
            }
            upgrade = .failed(error)
            return old
        }
    }

    private func migrate(to credentials: Credentials, from old: Authentication) throws
        -> (OpenedHeader, Authentication, Upgrade)
    {
        let catalog = try refresh()
        let oldAuthorization = try opened.authorization(from: old)
        let snapshot = Snapshot(database: database, opened: opened, catalog: catalog)
        let rows = try catalog.domains.filter(\.holdsSecrets).flatMap { domain in
            try snapshot.all(in: domain).map { id, row in
                (domain: domain, id: id, sealed: try reading(.row(domain, key: id)) { try SealedSecret(decoding: row) })
            }
        }
        // An envelope does not show which key it is for, so only its presence can be compared with the header.
        let hasRecovery = opened.header.recovery != nil
        let secrets = rows.map(\.sealed) + [opened.header.lock].compactMap { $0 }
        let fitsSecrets = secrets.allSatisfy { ($0.recovery != nil) == hasRecovery }
        let fitsMode = !hasRecovery || credentials.mode != .high
        let isPlausible = fitsSecrets && fitsMode

        var upgraded = opened
        let new = try upgraded.upgrade(to: credentials, from: old, keepingRecovery: isPlausible)
        let transaction = Transaction(database: database, opened: upgraded, catalog: catalog)
        for (domain, id, var sealed) in rows {
            try reading(.row(domain, key: id)) {
                try sealed.reauthorize(in: opened.enclave, from: oldAuthorization, to: new.authorization)
                _ = try sealed.open(id: id, enclave: opened.enclave, authorization: new.authorization)
            }
            if !isPlausible { sealed.recovery = nil }
            try transaction.writableTable(domain).put(Block(sealed.encoded), for: id, terms: [])
        }
        try transaction.finish(savingHeader: true)
        return (upgraded, new, isPlausible ? .done : .droppedRecoveryKey)
    }
}
