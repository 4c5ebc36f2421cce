import Primitives
import Store

/// A risk that the user must accept before a recovery continues.
package enum RecoveryConcern {
    /// The code is a short one and the header has no proof, so anyone who could write the store may have made it.
    case unproven(StoreSummary)
    /// The store is damaged. Continuing copies what can be read into a new database, and erases the rest.
    case damage(any Error)
    /// The damage includes a domain of secrets. Continuing loses those that cannot be read.
    case lostSecret(Part)
    /// The TPM cannot be used. Continuing recovers the store into the software enclave.
    case tpm(TPMError)
}

extension ProtectedStore {
    /// Reseals the store for this device with nothing but its recovery code, as the user typed it.
    ///
    /// `choose` is given the mode that the store had, once the code is known to be right. `consult` throws to stop the
    /// recovery, or returns to let it continue. Both may prompt.
    package static func recover(
        _ home: Home, code text: SecretBytes, into enclave: EnclaveKind? = nil, repairer: (any Repairer)? = nil,
        choosing choose: (Mode) throws -> Protection, consulting consult: (RecoveryConcern) throws -> Void
    ) throws -> Resealed {
        guard let database = try Database.open(in: home.storeFolder) else { throw SealingError.noStore }
        let code = try RecoveryCode(typed: text)
        let found = try database.read { try Reseal.OldStore(in: database, home: home, code: code) }.header
        guard let mode = found.gate?.mode else { throw SealingError.noMode }
        if found.proof.isEmpty { try consult(.unproven(StoreSummary(of: found, in: database, home: home))) }
        var reseal = Reseal(
            home: home, database: database, credentials: try Credentials(choose(mode)), enclave: enclave)
        if found.proof.isEmpty, reseal.credentials.mode == .device { try checkDeviceMode(of: home) }

        func openOldStore() throws -> Reseal.OldStore {
            let old = try Reseal.OldStore(in: database, home: home, code: code)
            // The user's answers apply only to the header that was there before the prompts.
            guard old.header.encoded == found.encoded else { throw SealingError.resealedMeanwhile }
            return old
        }
        var isDamaged = false
        var accepted: [Part] = []
        while true {
            do {
                if isDamaged {
                    return try reseal.salvage(from: openOldStore, accepting: accepted, repairer: repairer).resealed
                }
                let damaged = try database.read {
                    let old = try openOldStore()
                    return try old.catalog.check(in: database, opening: old.open)
                }
                if let part = damaged.first { throw SealingError.damaged(part) }
                return try reseal.run(from: openOldStore).resealed
            } catch let error as TPMError where reseal.enclave != .software {
                try consult(.tpm(error))
                reseal.enclave = .software
            } catch let error where !isDamaged && isDamage(error) {
                try consult(.damage(error))
                isDamaged = true
            } catch let error as Reseal.SecretAtRisk {
                try consult(.lostSecret(error.part))
                accepted.append(error.part)
            }
        }
    }

    /// Refuses a header whose mode was changed to `device`. A short code cannot detect that, but the device secret can,
    /// if it is still there.
    private static func checkDeviceMode(of home: Home) throws {
        do {
            guard let store = try open(home) else { return }
            let authentication = try store.authenticate(passphrase: nil)
            try store.read { try $0.checkDeviceMode(with: authentication) }
        } catch {
            // Any other failure may be the reason for the recovery.
            if case SealingError.damaged(.protection) = error { throw error }
            if case SealingError.wrongPassphrase = error { throw SealingError.damaged(.protection) }
        }
    }

    private static func isDamage(_ error: any Error) -> Bool {
        if case SealingError.damaged = error { return true }
        if case StoreError.damaged = error { return true }
        return false
    }

    /// Authenticates every record, and returns the parts that are damaged. With an `authentication` it also opens each
    /// sealed secret. Damage to the database, the header or the catalog stops the check, and is thrown.
    package func check(with authentication: Authentication? = nil) throws -> [Part] {
        try read { try $0.catalog.check(in: database, opening: authentication.map(opened.opener)) }
    }
}

extension Reseal.OldStore {
    /// Opens the store with its recovery code, and checks the header's proof if there is one or the code expects one.
    fileprivate init(in database: Database, home: Home, code: RecoveryCode) throws {
        // A recovery erases what it does not find, so it must not trust SQLite's index.
        try database.scanTable()
        let header = try Header.load(from: database)
        let key: RecoveryKey = try code.key()
        guard let root = try header.recovery?.openRoot(with: key) else { throw SealingError.noRecoveryCode }
        if code.expectsProof || !header.proof.isEmpty {
            guard try header.proof(under: code.proofKey()).constantTimeEquals(header.proof) else {
                throw SealingError.unprovenStore
            }
        }
        try self.init(in: database, header: header, root: root, code: code.keptKeys()) {
            try $1.open(id: $0, recoveryKey: key)
        }
        // A header without a proof may name the device secret of another store.
        ownsDeviceSecrets = !header.proof.isEmpty || header.isAuthentic(in: database, home: home)
    }
}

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
