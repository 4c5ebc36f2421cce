import OpenPGP
import Primitives
import Sealing
import Store

// The first release kept each certificate with the signatures of others in one domain, and filed some revocations
// there, where no decision looks. Those rows are imported again, once, when the store is first opened.

extension Domain {
    static let wholeCertificates: Domain = Domain("whole certificates")
}

extension StoreSession {
    /// A store that cannot be written to stays as it is, unless that would leave a revocation unheeded. Returns false
    /// if a row is damaged, which may hold a revocation of any key.
    func migrateCertificates(at time: Time) throws -> Bool {
        guard try read({ try !$0.keys(in: .wholeCertificates).isEmpty }) == true else { return true }
        do {
            try write { transaction in
                let certificates: [Certificate] = try transaction.unmigratedCertificates().readable
                for certificate in certificates {
                    try transaction.remove(in: .wholeCertificates, key: certificate.fingerprint.bytes)
                }
                _ = try Merger(transaction, origin: .store, at: time).merge(certificates)
            }
        } catch let error as StoreError {
            if let revoked = try read({ try $0.keyWithUnheededRevocation() }) {
                throw KeyringError.unheededRevocation(revoked, error)
            }
        }
        return try read { try $0.unmigratedCertificates().hasDamage } != true
    }
}

extension Snapshot {
    /// A row that is damaged stays where it is, for `store check` to report.
    fileprivate func unmigratedCertificates() throws -> (readable: [Certificate], hasDamage: Bool) {
        var hasDamage: Bool = false
        let readable: [Certificate] = try keys(in: .wholeCertificates).compactMap(Fingerprint.init).compactMap {
            do {
                return try key($0).map(wholeCertificate)
            } catch SealingError.damaged {
                hasDamage = true
                return nil
            }
        }
        return (readable, hasDamage)
    }

    fileprivate func keyWithUnheededRevocation() throws -> Fingerprint? {
        let pending: [Signature] = try unmigratedCertificates().readable.flatMap(\.pendingRevocations)
        guard !pending.isEmpty else { return nil }
        let misfiled = RevocationIndex(pending, keys: [])
        return try allKeys().map(\.certificate).first { certificate in
            try certificate.applying(misfiled, self).revocations != certificate.revocations
        }?.fingerprint
    }
}
