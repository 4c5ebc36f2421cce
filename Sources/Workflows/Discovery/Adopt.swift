import Keyring
import OpenPGP
import Primitives
import Sealing

extension Keyring {
    /// Stores the certificates that a source offers for `address`, each with that user ID alone. Trust is on first
    /// use: once the address leads to a key, an offer that lacks it or adds another throws `keyChanged`, unless
    /// `acceptingChange`, which moves the address. Keys that are stored for the address are updated either way, so
    /// that the old key's revocation is not lost.
    package func adopt(_ offer: [Certificate], for address: String, acceptingChange: Bool, at time: Time) throws
        -> ImportReport
    {
        let address: String = UserID.folded(address)
        let offered: [Certificate] = offer.claiming(address)
        guard !offered.isEmpty else { throw DiscoveryError.wrongKey(.address(address), source: "the source") }
        return try write { try $0.adopt(offered, for: address, acceptingChange: acceptingChange, at: time) }.get()
    }
}

extension Transaction {
    /// A change is returned, not thrown, which would undo the updates.
    fileprivate func adopt(_ offered: [Certificate], for address: String, acceptingChange: Bool, at time: Time) throws
        -> Result<ImportReport, DiscoveryError>
    {
        let known: [Fingerprint] = try fingerprints(.address(address))
        let old: [Fingerprint] = try holder(of: address).map { [$0] } ?? known
        let isOldOffered: Bool = offered.contains { old.contains($0.fingerprint) }
        // Directories keep revoked keys beside the current one. That is history, not a change.
        let strangers: [Certificate] = offered.filter {
            !known.contains($0.fingerprint) && !(isOldOffered && $0.revocation != nil)
        }
        // A successor that was imported earlier does not have the address yet either.
        let working: [Certificate] = offered.filter { $0.serves(address, at: time) }
        let successors: [Certificate] = working.contains { old.contains($0.fingerprint) } ? [] : working
        let isChange: Bool = !known.isEmpty && !(isOldOffered && strangers.isEmpty && successors.isEmpty)
        let updates: [ImportReport.Entry] = try offered.filter { known.contains($0.fingerprint) }.map(store)
        if isChange, !acceptingChange {
            let new: [Certificate] = !isOldOffered ? offered : strangers.isEmpty ? successors : strangers
            return .failure(.keyChanged(address: address, old: old, new: new.map(\.fingerprint)))
        }

        let additions: [ImportReport.Entry] = try strangers.map(store)
        if known.isEmpty || acceptingChange, try isDisputed(address),
            let newHolder = (updates + additions).map(\.key.certificate).max(by: { rank($0) < rank($1) })
        {
            try bind(address, to: newHolder.fingerprint)
        }
        let holder: Fingerprint? = try holder(of: address)
        var report = ImportReport(skipped: [])
        for var entry in updates + additions {
            if entry.key.fingerprint == holder {
                entry.disputes = []
            } else if !entry.disputes.isEmpty || known.isEmpty && holder != nil {
                entry.disputes = [(address, holder)]
            }
            report.add(entry)
        }
        return .success(report)

        /// A key that works comes first, then the one that has just come, then the one in use, then the newest.
        func rank(_ certificate: Certificate) -> (Int, Int, Time) {
            let novelty: Int = !known.contains(certificate.fingerprint) ? 2 : old == [certificate.fingerprint] ? 1 : 0
            return (certificate.serves(address, at: time) ? 1 : 0, novelty, certificate.primaryKey.created)
        }
    }

    func store(_ certificate: Certificate) throws -> ImportReport.Entry {
        try merge(PendingImport(certificate: certificate), at: .now)
    }
}

extension Certificate {
    /// Whether mail to `address` can be encrypted to it.
    func serves(_ address: String, at time: Time) -> Bool {
        guard let valid = try? validated(at: time), (try? valid.recipient()) != nil else { return false }
        return valid.binds(address: address)
    }
}
