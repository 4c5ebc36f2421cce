import Store

/// What a check has come upon so far.
struct Findings {
    private(set) var damaged: [Part] = []
    /// The header and the catalog, and each record that was read since.
    private(set) var recordCount: Int = 2

    /// Runs `read`, which reads one record. Damage is noted and gives nil.
    @discardableResult
    mutating func record<Value>(_ read: () throws -> Value?) throws -> Value? {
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
    /// Authenticates every record, and returns the parts that are damaged. With an `authentication` it also opens
    /// each sealed secret. Damage that keeps it from going on, to the database, header or catalog, is thrown.
    package func check(with authentication: Authentication? = nil) throws -> [Part] {
        try read { snapshot in
            try database.checkIntegrity()
            var findings: Findings = Findings()
            for domain in snapshot.catalog.domains {
                let table: Table? = try findings.record { try snapshot.table(domain) }
                try table?.check(into: &findings) { key in
                    if domain.holdsSecrets, let authentication {
                        _ = try snapshot.unseal(key, in: domain, with: authentication)
                    } else {
                        _ = try snapshot.value(in: domain, key: key)
                    }
                }
            }
            let strays: Int = try database.recordCount() - findings.recordCount
            return findings.damaged.isEmpty && strays > 0 ? [.strayRecords(strays)] : findings.damaged
        }
    }
}
