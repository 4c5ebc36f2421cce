import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Vault

/// What a restore did to the store.
package struct RestoreReport {
    package let keys: ImportReport
    package var itemCount: Int = 0
    /// Vault items that were left out, since the store has others of these names.
    package var takenNames: [String] = []
    /// The backup had the privacy lock on, and this store has no passphrase for it.
    package var lacksPrivacyLock: Bool = false
}

extension Keyring {
    /// Merges the plaintext of a backup, which has been authenticated. Where the store and the backup disagree on a
    /// setting or an address, the store's choice stays. Keys, marks and settings come in one transaction, and then
    /// the vault's items in others, so an interrupted restore can simply be run again.
    package func restore(from source: any Source, replacingItems: Bool) throws -> RestoreReport {
        let reader = try BackupReader(source)
        let head = try BackupHead(reader)
        // Under the privacy lock a new store chooses its passphrase even if no secret comes.
        let keys: ImportReport =
            try head.hasPrivacyLock || head.keys.hasSecrets
            ? writeSecrets(to: "seal the restored keys") { try $0.restore(head, with: $1) }
            : write { try $0.restore(head, with: nil) }
        var report = RestoreReport(keys: keys)
        if head.hasPrivacyLock {
            report.lacksPrivacyLock = try session.store()?.mode?.needsPassphrase != true
            if !report.lacksPrivacyLock { try session.setPrivacyLock(true) }
        }
        (report.itemCount, report.takenNames) = try Vault(session).restore(replacing: replacingItems, reader.nextItem)
        return report
    }
}

extension Transaction {
    fileprivate func restore(_ head: BackupHead, with authentication: Authentication?) throws -> ImportReport {
        let addresses: [(String, Fingerprint)] = try head.addresses.filter { try fingerprints(.address($0.0)).isEmpty }
        let own: [Fingerprint] = try fingerprints(.own)
        var input: VerifiedKeys = head.keys
        for row in head.revocationRows {
            if case .revocation(let revocation) = row { input.allRevocations.append(revocation) } else { try keep(row) }
        }
        var report: ImportReport = try Merger(self, with: authentication, origin: .store, at: .now).merge(input)

        // A record about a key that is not stored is passed over: the key has been reported as skipped.
        for fingerprint in head.verified { try change(fingerprint) { $0.isVerified = true } }
        for (fingerprint, revocation) in head.spareRevocations {
            try change(fingerprint) { $0.spareRevocation = revocation }
        }
        // Only the backup vouches for these, as for its marks, so they do not touch a key that was the user's before.
        for (fingerprint, revocation) in head.designatedRevocations where !own.contains(fingerprint) {
            try change(fingerprint) { key in
                key.certificate = key.certificate.with(
                    designated: [revocation], pending: key.certificate.pendingRevocations)
            }
        }
        for certificate in head.certified { try keep(certified: certificate) }
        for (address, holder) in addresses { try bind(address, to: holder) }
        report.settle(Set(addresses.map(\.0)))
        for pin in head.pins { try restore(pin) }
        for use in head.firstUses { try putUnlessPresent(use) }
        for conflict in head.conflicts { try putUnlessPresent(conflict) }
        for (name, value) in head.settings where try setting(name) == nil { try set(name, to: value) }
        return report
    }

    private func change(_ fingerprint: Fingerprint, _ body: (inout StoredKey) -> Void) throws {
        guard var key = try key(fingerprint) else { return }
        body(&key)
        try save(key)
    }
}
