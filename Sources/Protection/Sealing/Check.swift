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
        try read { try $0.catalog.check(in: database, opening: authentication.map(binding.opener)) }
    }
}

extension Catalog {
    /// Returns the parts that are damaged. `opener` is tried on each sealed secret.
    func check(in database: Database, opening opener: SealedSecret.Opener? = nil) throws -> [Part] {
        var findings = Findings()
        for domain in domains {
            guard let table = try findings.record({ try open(domain, in: database) }) else { continue }
            try table.check(into: &findings) { key in
                guard let row = try table.value(for: key), domain.holdsSecrets, let opener else { return }
                _ = try reading(.row(domain, key: key)) { try opener(key, SealedSecret(decoding: row)) }
            }
        }
        guard findings.damaged.isEmpty else { return findings.damaged }
        try database.checkIntegrity()
        let strays = try database.recordCount() - findings.recordCount
        return strays > 0 ? [.strayRecords(strays)] : []
    }
}
