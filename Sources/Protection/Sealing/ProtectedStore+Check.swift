import Store

/// The damage that a check or a recovery has found so far.
struct DamageReport {
    private(set) var damaged: [Part] = []
    /// The number of records seen, which starts with the header and the catalog.
    private(set) var recordCount: Int = 2

    /// Runs `read`, which reads one record. If the record is damaged, this notes the damage and returns nil.
    @discardableResult
    mutating func attempt<Value>(_ read: () throws -> Value?) throws -> Value? {
        recordCount += 1
        do {
            return try read()
        } catch SealingError.damaged(let part) {
            if damaged.last != part { damaged.append(part) }
            return nil
        }
    }
}

extension ProtectedStore {
    /// Authenticates every record, and returns the parts that are damaged. With an `authentication` it also opens each
    /// sealed secret. Damage to the database, the header or the catalog stops the check, and is thrown.
    package func check(with authentication: Authentication? = nil) throws -> [Part] {
        try read { try $0.catalog.check(in: database, opening: authentication.map(opened.opener)) }
    }
}

extension Catalog {
    /// Returns the parts that are damaged. `opener` is tried on each sealed secret.
    func check(in database: Database, opening opener: SealedSecret.Opener? = nil) throws -> [Part] {
        var report = DamageReport()
        for domain in domains {
            guard let table = try report.attempt({ try open(domain, in: database) }) else { continue }
            try table.check(into: &report) { key in
                guard let row = try table.value(for: key), domain.holdsSecrets, let opener else { return }
                _ = try reading(.row(domain, key: key)) { try opener(key, SealedSecret(decoding: row)) }
            }
        }
        guard report.damaged.isEmpty else { return report.damaged }
        try database.checkIntegrity()
        let strays = try database.recordCount() - report.recordCount
        return strays > 0 ? [.strayRecords(strays)] : []
    }
}
