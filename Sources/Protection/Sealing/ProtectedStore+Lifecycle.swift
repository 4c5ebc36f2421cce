import Platform
import Primitives
import Store

// A store is made together with its first change, so a first command that fails or is killed leaves no store.
extension ProtectedStore {
    /// Makes a store without a mode that holds what `body` writes. Returns nil without running it if a store exists.
    package static func create<Result>(_ home: Home, _ body: (Transaction) throws -> Result) throws -> Result? {
        try create(home, prepare: { _ in }, filling: { transaction, _ in try body(transaction) })
    }

    /// Makes a store with a mode and the secrets that `body` seals. Returns nil without running it if a store exists.
    package static func create<Result>(
        _ home: Home, as protection: Protection, _ body: (Transaction, Authentication) throws -> Result
    ) throws -> (result: Result, recoveryCode: SecretBytes?)? {
        let credentials = try Credentials(protection)
        return try create(home) {
            try $0.protect(with: credentials)
        } filling: { transaction, authentication in
            (result: try body(transaction, authentication), recoveryCode: credentials.recoveryCode?.text)
        }
    }

    private static func create<Prepared, Result>(
        _ home: Home, prepare: (inout OpenedHeader) throws -> Prepared,
        filling body: (Transaction, Prepared) throws -> Result
    ) throws -> Result? {
        var result: Result?
        var deviceFile: Path?
        do {
            _ = try Database.open(in: home.storeFolder) { database in
                var opened = try OpenedHeader(in: .software)
                let prepared: Prepared = try prepare(&opened)
                let transaction = Transaction(
                    database: database, opened: opened, catalog: try Catalog(roots: opened.roots))
                result = .some(try body(transaction, prepared))
                try transaction.finish(savingHeader: true)
                deviceFile = DeviceSecret.file(id: opened.device.id, in: home)
                try opened.device.save(in: home)
            }
        } catch {
            let isWithoutStore: Bool? = try? Database.open(in: home.storeFolder) == nil
            if isWithoutStore == true { try? deviceFile?.remove() }
            throw error
        }
        return result
    }

    /// Erases the store, its device secret and its entry in the unlock cache, even if the store cannot be opened.
    ///
    /// Other stores may keep their device secrets in the same folder, so one is erased only if it authenticates the
    /// header that names it. Returns the files that were kept because nothing proves that they are this store's.
    @discardableResult
    package static func reset(_ home: Home) throws -> [Path] {
        _ = try? UnlockCache(of: home)?.drop()
        var named: [Path] = []
        var isAuthentic = false
        let linked = try Database.destroy(in: home.storeFolder) { database in
            guard let header = try? Header.load(from: database) else { return }
            named = [header.deviceID, header.retiredDeviceID].filter { !$0.isEmpty }
                .map { DeviceSecret.file(id: $0, in: home) }
            isAuthentic = header.isAuthentic(in: database, home: home)
        } didRemove: {
            for file in named where isAuthentic { try file.overwriteAndRemove() }
        }
        return [linked].compactMap { $0 } + named.filter { (try? $0.exists()) == true }
    }
}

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
