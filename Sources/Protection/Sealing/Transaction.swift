import Primitives

/// Changes to the store that take effect together when `ProtectedStore.write` returns. It reads its own writes.
package final class Transaction: Snapshot {
    private var hasCheckedDeviceMode: Bool = false

    /// Sets a row, and the terms that find it in place of any it had.
    package func put(_ value: some ByteString, in domain: Domain, key: [UInt8], indexedBy terms: [[UInt8]] = []) throws
    {
        precondition(!domain.holdsSecrets, "secrets go through seal")
        try writableTable(domain).put(value as? Block ?? Block(value), for: key, terms: terms)
    }

    /// Removes a row and its terms, if it is there.
    package func remove(in domain: Domain, key: [UInt8]) throws {
        try table(domain)?.remove(key)
    }

    /// Stores `secret` under a new enclave key, in place of any that `id` had.
    package func seal(
        _ secret: SecretBytes, as id: [UInt8], in domain: Domain = .secretKeys, indexedBy terms: [[UInt8]] = [],
        with authentication: Authentication
    ) throws {
        precondition(domain.holdsSecrets, "a reseal would pass this domain over")
        if binding.header.gate?.mode == .device, !hasCheckedDeviceMode {
            try checkDeviceMode(with: authentication)
            hasCheckedDeviceMode = true
        }
        let sealed: SealedSecret = try binding.seal(secret, as: id, with: authentication)
        try writableTable(domain).put(Block(sealed.encoded), for: id, terms: terms)
    }

    package func removeSecret(_ id: [UInt8], in domain: Domain = .secretKeys) throws {
        try remove(in: domain, key: id)
    }

    /// Carries the changes up the tree of digests. The catalog is rewritten if they reach it, or with the header.
    func finish(savingHeader: Bool) throws {
        var isChanged: Bool = savingHeader
        for table in tables.values {
            guard let digest = try table.save() else { continue }
            catalog.setManifestDigest(digest, of: table.domain)
            isChanged = true
        }
        if savingHeader { try binding.header.save(to: database) }
        if isChanged { try catalog.save(to: database, header: binding.header) }
    }

    func writableTable(_ domain: Domain, succeeding former: Catalog? = nil) throws -> Table {
        let table: Table = try self.table(domain) ?? catalog.create(domain, in: database, succeeding: former)
        tables[domain] = table
        return table
    }
}
