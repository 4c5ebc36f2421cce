import Platform
import Primitives
import Store

package struct Resealed: Sendable {
    /// The authentication that opens the resealed secrets.
    package let authentication: Authentication
    /// The new recovery code as text, if one was asked for. Nothing else holds it.
    package let recoveryCode: SecretBytes?
    /// The damaged parts that a recovery had to leave behind.
    package let lost: [Part]
}

/// Encrypts a whole store again under new keys. Every change of passphrase, mode, recovery code, enclave or privacy
/// lock is a reseal, and so is a recovery. No key of the store survives it, so what opened an older copy opens nothing
/// in the new one.
struct Reseal {
    /// The store before the reseal, and the means to open its secrets.
    struct OldStore {
        let header: Header
        let catalog: Catalog
        let code: RecoveryCodeKeys?
        let open: SealedSecret.Opener
        /// The enclave that is in use, or nil in a recovery, which does not need it.
        var enclave: (any Enclave)?
        /// Whether the device secrets that the header names are known to be this store's, and so may be erased.
        var ownsDeviceSecrets: Bool = true

        init(
            in database: Database, header: Header, root: SecretBytes, code: RecoveryCodeKeys?,
            open: @escaping SealedSecret.Opener
        ) throws {
            catalog = try Catalog(from: database, header: header, roots: header.roots(root, opening: open))
            self.header = header
            self.code = code
            self.open = open
        }

        /// Returns a function that seals a secret of `domain` again for the new store, and passes other rows through.
        func renewer(of domain: Domain, in transaction: Transaction, with authentication: Authentication)
            -> (_ key: [UInt8], _ row: Block) throws -> Block
        {
            { id, row in
                guard domain.holdsSecrets else { return row }
                let secret = try reading(.row(domain, key: id)) { try open(id, SealedSecret(decoding: row)) }
                return Block(try transaction.opened.seal(secret, as: id, with: authentication).encoded)
            }
        }
    }

    typealias Outcome = (opened: OpenedHeader, resealed: Resealed)

    let home: Home
    let database: Database
    let credentials: Credentials
    /// Each of these two settings stays as it is if it is nil.
    var enclave: EnclaveKind?
    var privacyLock: Bool?

    /// Reseals the store in place. The new device secret is on the disk before the commit, and the old one is removed
    /// after it, so a crash leaves a header whose device secret exists.
    func run(from openOldStore: () throws -> OldStore) throws -> Outcome {
        let outcome = try database.withoutDraft {
            removeDeviceSecret(of: $0, succeeding: openOldStore)
        } _: {
            try database.write {
                let old = try openOldStore()
                return try rewrite(old, into: database) { transaction, authentication in
                    for domain in old.catalog.domains {
                        let successor = try transaction.writableTable(domain, succeeding: old.catalog)
                        let renew = old.renewer(of: domain, in: transaction, with: authentication)
                        try old.catalog.open(domain, in: database)?.move(to: successor, renew: renew)
                    }
                    return []
                }
            }
        }
        return finish(outcome)
    }

    /// Removes the device secret of a draft that was to replace this store, and never did.
    ///
    /// The draft must be authentic, or it could name the secret of any store. And the secret that it would have
    /// retired must still be there, or this folder may be a copy of one in which the draft has become the store.
    private func removeDeviceSecret(of draft: Database, succeeding openOldStore: () throws -> OldStore) {
        try? draft.read {
            let header = try Header.load(from: draft)
            let old: OldStore = try database.read(openOldStore)
            guard old.ownsDeviceSecrets, header.retiredDeviceID == old.header.deviceID,
                try DeviceSecret.file(id: header.retiredDeviceID, in: home).exists(),
                header.isAuthentic(in: draft, home: home, after: old.enclave)
            else { return }
            try DeviceSecret.file(id: header.deviceID, in: home).overwriteAndRemove()
        }
    }

    private func finish(_ outcome: Outcome) -> Outcome {
        // If the cache entry cannot be dropped, it belongs to the old header and opens nothing in the store.
        _ = try? UnlockCache(of: home)?.drop()
        outcome.opened.header.removeRetiredDeviceSecret(in: home)
        return outcome
    }

    /// Makes the new keys and the new header. `fill` copies the rows, and returns the parts that it could not copy.
    func rewrite(_ old: OldStore, into destination: Database, fill: (Transaction, Authentication) throws -> [Part])
        throws -> Outcome
    {
        // The new header will not name the device secret that an interrupted reseal left behind.
        if old.ownsDeviceSecrets { old.header.removeRetiredDeviceSecret(in: home) }
        let retiredID: [UInt8] = old.ownsDeviceSecrets ? old.header.deviceID : []
        let hasLock: Bool = privacyLock ?? (old.header.lock != nil)
        var opened = try OpenedHeader(in: enclave ?? old.header.enclave, retiring: retiredID, after: old.enclave)
        let authentication = try opened.protect(with: credentials, keeping: old.code, privacyLock: hasLock)
        try opened.checkKeys(with: authentication)
        let transaction = Transaction(database: destination, opened: opened, catalog: try Catalog(roots: opened.roots))
        let lost = try fill(transaction, authentication)
        try transaction.finish(savingHeader: true)
        try opened.device.save(in: home)
        let result = Resealed(authentication: authentication, recoveryCode: credentials.recoveryCode?.text, lost: lost)
        return (opened, result)
    }

    /// The damage includes a domain of secrets, and the user has not agreed to lose any of them.
    struct SecretAtRisk: Error {
        let part: Part
    }

    /// Reseals the store into a new database, and leaves out what is damaged. `accepted` has the part of each
    /// `SecretAtRisk` that the user has agreed to.
    func salvage(from openOldStore: () throws -> OldStore, accepting accepted: [Part], repairer: (any Repairer)?) throws
        -> Outcome
    {
        let outcome = try database.replace {
            removeDeviceSecret(of: $0, succeeding: openOldStore)
        } populate: { destination in
            let old = try openOldStore()
            return try rewrite(old, into: destination) { transaction, authentication in
                var report = DamageReport()
                let domains = old.catalog.domains
                let generations = [old.header.deviceID, old.header.retiredDeviceID]
                for domain in domains.filter({ !$0.holdsSecrets }) + domains.filter(\.holdsSecrets) {
                    let start = report.damaged.count
                    try table(of: domain, in: old.catalog, into: &report)?.salvage(
                        to: transaction.writableTable(domain, succeeding: old.catalog),
                        expecting: repairer?.expectedSecrets(in: domain, by: transaction) ?? [],
                        trying: repairer?.possibleKeys(in: domain, generations: generations) ?? [], into: &report,
                        renew: old.renewer(of: domain, in: transaction, with: authentication))
                    guard domain.holdsSecrets, let part = report.damaged.dropFirst(start).first else { continue }
                    if accepted.contains(part) { continue }
                    let isComplete: Bool = try repairer?.hasAllSecrets(of: domain, in: transaction) ?? false
                    guard isComplete else { throw SecretAtRisk(part: part) }
                }
                try repairer?.repair(transaction, after: report.damaged, with: authentication)
                return report.damaged
            }
        }
        return finish(outcome)
    }

    private func table(of domain: Domain, in catalog: Catalog, into report: inout DamageReport) throws -> DomainTable? {
        guard let masterKey = try catalog.keyAndDigest(of: domain)?.key else { return nil }
        return try report.attempt { try catalog.open(domain, in: database) }
            ?? DomainTable(withoutManifest: domain, in: database, masterKey: masterKey)
    }
}

extension Header {
    /// Whether the device secret that this header names opens the root, and the root a catalog that is bound to it.
    func isAuthentic(in database: Database, home: Home, after former: (any Enclave)? = nil) -> Bool {
        guard let opened = try? OpenedHeader(opening: self, in: home, after: former) else { return false }
        return (try? Catalog(from: database, header: self, roots: opened.roots)) != nil
    }

    /// Removes the device secret that the last reseal replaced. Call this after a commit. It ignores failures, because
    /// the change is already committed and the next write tries again.
    func removeRetiredDeviceSecret(in home: Home) {
        let file: Path = DeviceSecret.file(id: retiredDeviceID, in: home)
        guard !retiredDeviceID.isEmpty, (try? file.exists()) == true else { return }
        // The process that committed may have died before the commit was durable.
        guard (try? home.storeFolder.synchronize()) != nil else { return }
        try? file.overwriteAndRemove()
    }
}

/// Knows what the rows of a store mean. The recovery of a damaged store needs that to leave it consistent.
package protocol Repairer {
    /// Returns the IDs of the secrets in `domain` that other rows refer to. `snapshot` has the rows that were saved.
    func expectedSecrets(in domain: Domain, by snapshot: Snapshot) throws -> [[UInt8]]

    /// Returns the keys that rows of `domain` may have, which are tried if a list of rows is lost. `generations` holds
    /// the old store's generation and the one before it.
    func possibleKeys(in domain: Domain, generations: [[UInt8]]) -> [[UInt8]]

    /// Whether `snapshot` is known to have every secret of `domain` that is needed, whatever was damaged.
    func hasAllSecrets(of domain: Domain, in snapshot: Snapshot) throws -> Bool

    /// Repairs what depended on the `lost` parts. It runs before the new store replaces the old one, because nothing
    /// would show afterwards that an index term is missing.
    func repair(_ transaction: Transaction, after lost: [Part], with authentication: Authentication) throws
}
