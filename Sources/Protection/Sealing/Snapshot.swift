import Primitives
import Store

/// The store at one moment, for the length of `ProtectedStore.read`. Every answer is authenticated, "none" included:
/// a part that is missing or changed throws `SealingError.damaged`. Keys come sorted.
package class Snapshot {
    let database: Database
    let binding: OpenedHeader
    var catalog: Catalog
    var tables: [Domain: Table] = [:]

    init(database: Database, binding: OpenedHeader, catalog: Catalog) {
        self.database = database
        self.binding = binding
        self.catalog = catalog
    }

    /// Changes with each reseal.
    package var generation: [UInt8] { binding.header.deviceID }

    package func value(in domain: Domain, key: [UInt8]) throws -> Block? {
        try table(domain)?.value(for: key)
    }

    /// Whether the row exists, without reading it.
    package func contains(in domain: Domain, key: [UInt8]) throws -> Bool {
        try table(domain)?.contains(key) ?? false
    }

    package func keys(in domain: Domain) throws -> [[UInt8]] {
        try table(domain)?.keys() ?? []
    }

    package func keys(in domain: Domain, indexedBy term: [UInt8]) throws -> [[UInt8]] {
        try table(domain)?.keys(indexedBy: term) ?? []
    }

    package func all(in domain: Domain) throws -> [(key: [UInt8], value: Block)] {
        try keys(in: domain).compactMap { key in try value(in: domain, key: key).map { (key, $0) } }
    }

    package func unseal(
        _ id: [UInt8], in domain: Domain = .secretKeys, with authentication: Authentication
    ) throws -> SecretBytes {
        let open: SealedSecret.Opener = try binding.opener(with: authentication)
        guard let row = try value(in: domain, key: id) else { throw SealingError.noSuchSecret(id) }
        return try reading(.row(domain, key: id)) { try open(id, SealedSecret(decoding: row)) }
    }

    /// No passphrase vouches for a header that says there is none. But if the secrets that are there do not open
    /// without one, the mode has been changed, and no secret must be sealed under it.
    func checkDeviceMode(with authentication: Authentication) throws {
        let open = try binding.opener(with: authentication)
        for domain in catalog.domains where domain.holdsSecrets {
            // A damaged secret says nothing about the mode.
            guard let id = try? table(domain)?.anyKey(), let row = try? value(in: domain, key: id) else { continue }
            _ = try reading(.protection) { try open(id, SealedSecret(decoding: row)) }
        }
    }

    /// Nil if nothing was ever written to `domain`.
    func table(_ domain: Domain) throws -> Table? {
        if tables[domain] == nil { tables[domain] = try catalog.open(domain, in: database) }
        return tables[domain]
    }
}
