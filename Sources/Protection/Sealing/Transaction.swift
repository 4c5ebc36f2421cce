import Primitives
import Store

/// The store's state during one `ProtectedStore.read`. Every answer is authenticated, even that a row does not exist: a
/// part that is missing or changed throws `SealingError.damaged`. Lists of keys are sorted.
package class Snapshot {
    let database: Database
    let opened: OpenedHeader
    var catalog: Catalog
    var tables: [Domain: DomainTable] = [:]

    init(database: Database, opened: OpenedHeader, catalog: Catalog) {
        self.database = database
        self.opened = opened
        self.catalog = catalog
    }

    /// A value that changes with each reseal.
    package var generation: [UInt8] { opened.header.deviceID }

    package func value(in domain: Domain, key: [UInt8]) throws -> Block? {
        try table(domain)?.value(for: key)
    }

    /// Whether the row exists, without reading it.
    package func contains(in domain: Domain, key: [UInt8]) throws -> Bool {
        try table(domain)?.contains(key) ?? false
    }

    package func keys(in domain: Domain) throws -> [[UInt8]] { try table(domain)?.keys() ?? [] }

    package func keys(in domain: Domain, indexedBy term: [UInt8]) throws -> [[UInt8]] {
        try table(domain)?.keys(indexedBy: term) ?? []
    }

    package func all(in domain: Domain) throws -> [(key: [UInt8], value: Block)] {
        try keys(in: domain).compactMap { key in try value(in: domain, key: key).map { (key, $0) } }
    }

    package func unseal(
        _ id: [UInt8], in domain: Domain = .secretKeys, with authentication: Authentication
    ) throws -> SecretBytes {
        let open: SealedSecret.Opener = try opened.opener(with: authentication)
        guard let row = try value(in: domain, key: id) else { throw SealingError.noSuchSecret(id) }
        return try reading(.row(domain, key: id)) { try open(id, SealedSecret(decoding: row)) }
    }

    /// Checks a header in `device` mode, which no passphrase authenticates. If the existing secrets do not open without
    /// a passphrase, the mode has been changed, and no secret may be sealed under it.
    func checkDeviceMode(with authentication: Authentication) throws {
        let open = try opened.opener(with: authentication)
        for domain in catalog.domains where domain.holdsSecrets {
            // A damaged secret says nothing about the mode.
            guard let id = try? table(domain)?.anyKey(), let row = try? value(in: domain, key: id) else { continue }
            _ = try reading(.protection) { try open(id, SealedSecret(decoding: row)) }
        }
    }

    /// Returns the domain's table, or nil if nothing was ever written to it.
    func table(_ domain: Domain) throws -> DomainTable? {
        if tables[domain] == nil { tables[domain] = try catalog.open(domain, in: database) }
        return tables[domain]
    }
}

/// A set of changes that take effect together when `ProtectedStore.write` returns. It reads its own writes.
package final class Transaction: Snapshot {
    private var hasCheckedDeviceMode: Bool = false

    /// Sets a row, and replaces its index terms with `terms`.
    package func put(_ value: some ByteString, in domain: Domain, key: [UInt8], indexedBy terms: [[UInt8]] = []) throws
    {
        precondition(!domain.holdsSecrets, "secrets go through seal")
        try writableTable(domain).put(value as? Block ?? Block(value), for: key, terms: terms)
    }

    /// Removes a row and its terms, if it is there.
    package func remove(in domain: Domain, key: [UInt8]) throws { try table(domain)?.remove(key) }

    /// Seals `secret` under a new enclave key, and replaces any secret that `id` had.
    package func seal(
        _ secret: SecretBytes, as id: [UInt8], in domain: Domain = .secretKeys, indexedBy terms: [[UInt8]] = [],
        with authentication: Authentication
    ) throws {
        precondition(domain.holdsSecrets, "a reseal would pass this domain over")
        if opened.header.gate?.mode == .device, !hasCheckedDeviceMode {
            try checkDeviceMode(with: authentication)
            hasCheckedDeviceMode = true
        }
        let sealed: SealedSecret = try opened.seal(secret, as: id, with: authentication)
        try writableTable(domain).put(Block(sealed.encoded), for: id, terms: terms)
    }

    package func removeSecret(_ id: [UInt8], in domain: Domain = .secretKeys) throws {
        try remove(in: domain, key: id)
    }

    /// Saves the changed tables and the digests above them. The catalog is rewritten if a table or the header changed.
    func finish(savingHeader: Bool) throws {
        var isChanged: Bool = savingHeader
        for table in tables.values {
            guard let digest = try table.save() else { continue }
            catalog.setManifestDigest(digest, of: table.domain)
            isChanged = true
        }
        if savingHeader { try opened.header.save(to: database) }
        if isChanged { try catalog.save(to: database, header: opened.header) }
    }

    func writableTable(_ domain: Domain, succeeding former: Catalog? = nil) throws -> DomainTable {
        let table: DomainTable = try self.table(domain) ?? catalog.create(domain, in: database, succeeding: former)
        tables[domain] = table
        return table
    }
}
