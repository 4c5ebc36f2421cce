import Primitives
import Store

/// How the migration of a store with an untagged header went.
package enum Upgrade {
    case done
    /// The recovery key did not fit the mode or the sealed secrets, which cypher never brings about. It is removed.
    case droppedRecoveryKey
    /// The store is as it was, and the next use of the passphrase tries again.
    case failed(any Error)
}

// The migration is not a reseal. That would seal every secret to a recovery key that nothing vouches for, and it
// would retire the device secret, which the user's copies of the store's folder need.
extension ProtectedStore {
    /// Gives the header a tag, and the passphrase a salt that demands one. Returns an authentication for the store as
    /// it is afterwards, whether or not that worked.
    func addTag(passphrase: SecretBytes, from old: Authentication) throws -> Authentication {
        guard let gate = binding.header.gate, let cost = gate.stretching?.cost else { return old }
        do {
            let credentials = try Credentials(
                Protection(mode: gate.mode, passphrase: passphrase, makesRecoveryCode: false, cost: cost))
            let (upgraded, authentication, outcome) = try database.write { try migrate(to: credentials, from: old) }
            (binding, upgrade) = (upgraded, outcome)
            _ = try? UnlockCache(of: home)?.drop()
            return authentication
        } catch {
            try read { _ in }
            // Another process may have come first.
            guard try binding.header.digest() == old.headerDigest else {
                return try binding.authenticate(passphrase: passphrase)
            }
            upgrade = .failed(error)
            return old
        }
    }

    private func migrate(to credentials: Credentials, from old: Authentication) throws
        -> (OpenedHeader, Authentication, Upgrade)
    {
        let catalog = try refresh()
        let oldAuthorization = try binding.authorization(from: old)
        let snapshot = Snapshot(database: database, binding: binding, catalog: catalog)
        let rows = try catalog.domains.filter(\.holdsSecrets).flatMap { domain in
            try snapshot.all(in: domain).map { id, row in
                (domain: domain, id: id, sealed: try reading(.row(domain, key: id)) { try SealedSecret(decoding: row) })
            }
        }
        // An envelope does not show which key it is for, so only its presence can be compared with the header.
        let hasRecovery = binding.header.recovery != nil
        let secrets = rows.map(\.sealed) + [binding.header.lock].compactMap { $0 }
        let fitsSecrets = secrets.allSatisfy { ($0.recovery != nil) == hasRecovery }
        let isPlausible = fitsSecrets && !(hasRecovery && credentials.mode == .high)

        var upgraded = binding
        let new = try upgraded.upgrade(to: credentials, from: old, keepingRecovery: isPlausible)
        let transaction = Transaction(database: database, binding: upgraded, catalog: catalog)
        for (domain, id, var sealed) in rows {
            try reading(.row(domain, key: id)) {
                try sealed.reauthorize(in: binding.enclave, from: oldAuthorization, to: new.authorization)
                _ = try sealed.open(id: id, enclave: binding.enclave, authorization: new.authorization)
            }
            if !isPlausible { sealed.recovery = nil }
            try transaction.writableTable(domain).put(Block(sealed.encoded), for: id, terms: [])
        }
        try transaction.finish(savingHeader: true)
        return (upgraded, new, isPlausible ? .done : .droppedRecoveryKey)
    }
}
