import OpenPGP
import Primitives
import Sealing
import Store

// The first release kept each certificate with the signatures of others in one domain, and filed some revocations
// there, where no decision looks. Those rows are imported again, once, when the store is first opened.

extension Domain {
    static let wholeCertificates: Domain = Domain("whole certificates")
}

extension ProtectedStore {
    /// A store that cannot be written to stays as it is, unless that would leave a revocation unheeded.
    func migrateCertificates() throws {
        guard try read({ try !$0.keys(in: .wholeCertificates).isEmpty }) else { return }
        do {
            try write { transaction in
                let certificates: [Certificate] = try transaction.unmigratedCertificates()
                for certificate in certificates {
                    try transaction.remove(in: .wholeCertificates, key: certificate.fingerprint.bytes)
                }
                _ = try Merger(transaction, origin: .store).merge(certificates)
            }
        } catch let error as StoreError {
            guard let revoked = try read({ try $0.keyWithUnheededRevocation() }) else { return }
            throw KeyringError.unheededRevocation(revoked, error)
        }
    }
}

extension Snapshot {
    /// A row that is damaged stays where it is, for `store check` to report, and costs no other key.
    fileprivate func unmigratedCertificates() throws -> [Certificate] {
        try keys(in: .wholeCertificates).compactMap(Fingerprint.init).compactMap { fingerprint in
            do {
                return try key(fingerprint).map(wholeCertificate)
            } catch SealingError.damaged {
                return nil
            }
        }
    }

    fileprivate func keyWithUnheededRevocation() throws -> Fingerprint? {
        let pending: [Signature] = try unmigratedCertificates().flatMap(\.pendingRevocations)
        guard !pending.isEmpty else { return nil }
        let misfiled = RevocationIndex(pending, keys: [])
        return try allKeys().map(\.certificate).first { certificate in
            try certificate.applying(misfiled, self).revocations != certificate.revocations
        }?.fingerprint
    }
}
