import OpenPGP
import Platform
import Primitives
import Sealing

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
    /// each vault item in its own, so an interrupted restore can simply be run again.
    package func restore(from source: any Source, replacingItems: Bool) throws -> RestoreReport {
        let reader: BackupReader = try BackupReader(source)
        var file: KeyFile = KeyFile()
        var marks: [BackupRecord] = []
        while let record = try reader.next(if: { $0 != .item && $0 != .end }) {
            if record.kind == .secretKey || record.kind == .certificate {
                try file.read(Intake(MemorySource(record.body)))
            } else {
                marks.append(record)
            }
        }
        let wasLocked: Bool = marks.contains { $0.kind == .setting && $0.words.first == Self.privacyLockName }
        var report: RestoreReport = RestoreReport(keys: try restore(file, marks, settingUp: wasLocked))
        if wasLocked {
            report.lacksPrivacyLock = try store()?.mode?.needsPassphrase != true
            if !report.lacksPrivacyLock { try setPrivacyLock(true) }
        }
        try restoreItems(from: reader, replacing: replacingItems, into: &report)
        return report
    }

    /// `settingUp` has a new store choose its passphrase even if no secret comes.
    private func restore(_ file: KeyFile, _ marks: [BackupRecord], settingUp: Bool) throws -> ImportReport {
        var skipped: [KeyFile.Skipped] = file.skipped
        let arrivals: [Arrival] = try Self.arrivals(from: file, skipped: &skipped) { _, _ in
            throw BackupError.damaged("a secret key")
        }

        func merge(_ transaction: Transaction, _ authentication: Authentication?) throws -> ImportReport {
            let applicable: [BackupRecord] = try marks.filter {
                try $0.kind != .address || transaction.fingerprints(.address($0.text(0))).isEmpty
            }
            var report: ImportReport = ImportReport(skipped: skipped)
            try transaction.merge(arrivals, [], with: authentication, into: &report)
            for record in applicable { try transaction.apply(record) }
            report.settle(Set(try applicable.filter { $0.kind == .address }.map { try $0.text(0) }))
            return report
        }
        return try settingUp || arrivals.contains { !$0.secrets.isEmpty }
            ? writeSecrets(to: "seal the restored keys", merge) : write { try merge($0, nil) }
    }

    private func restoreItems(from reader: BackupReader, replacing: Bool, into report: inout RestoreReport) throws {
        let vault: Vault = Vault(self)
        while let record = try reader.next(if: { $0 == .item }) {
            let times: [Time] = try record.words.indices.dropFirst().map { index in
                try record.word(index) { Int($0).map(Time.init) }
            }
            guard let created = times.first else { throw record.damage }
            let (name, expires): (String, Time?) = (try record.text(0), times.dropFirst().first)
            let contents: ItemContents = ItemContents(reader)
            if !replacing, try vault.contains(name) {
                if try vault.open(name).contents.digest() != contents.digest() { report.takenNames.append(name) }
            } else if expires.map({ $0 > .now }) ?? true {
                try vault.put(name, from: contents, created: created, expires: expires, replacing: replacing)
                report.itemCount += 1
            }
            try contents.drain()
        }
        guard try reader.next(if: { $0 == .end }) != nil else { throw BackupError.damaged("its end") }
    }
}

extension Transaction {
    /// A record about a key that is not stored is passed over: the key has been reported as skipped.
    fileprivate func apply(_ record: BackupRecord) throws {
        switch record.kind {
        case .verified:
            guard var key = try key(record.fingerprint(0)) else { return }
            key.isVerified = true
            try save(key)
        case .revocation:
            let revocation: Signature = try Signature(record.decoded())
            guard var key = try key(record.fingerprint(0)) else { return }
            guard key.certificate.adding(revocation: revocation) != nil else { throw record.damage }
            key.spareRevocation = revocation
            try save(key)
        case .certifications:
            var file: KeyFile = KeyFile()
            try file.read(Intake(MemorySource(record.decoded())))
            for certified in try file.wholeCertificates() where try key(certified.fingerprint) != nil {
                try keep(certified: certified)
            }
        case .address:
            if try key(record.fingerprint(1)) != nil { try bind(record.text(0), to: record.fingerprint(1)) }
        case .logPin: try restore(record.row())
        case .logFirstUse: try putUnlessPresent(record.row() as FirstUse)
        case .logEvidence: try putUnlessPresent(record.row() as LogConflict)
        case .setting where record.words.first == Keyring.privacyLockName: break
        case .setting:
            guard let name = record.words.first.flatMap(Setting.init) else { throw BackupError.newerFormat }
            if try setting(name) == nil { try set(name, to: record.text(1)) }
        case .secretKey, .certificate, .item, .data, .end: throw record.damage
        }
    }
}

/// The data records that follow an item.
private final class ItemContents: Source {
    private let reader: BackupReader

    init(_ reader: BackupReader) { self.reader = reader }

    func next() throws -> Block? {
        while let block = try reader.next(if: { $0 == .data })?.decoded() {
            if !block.isEmpty { return block }
        }
        return nil
    }
}

extension Source {
    fileprivate func digest() throws -> SecretBytes {
        let hash: Hash = try Hash(.sha256)
        while let block = try next() { hash.update(block) }
        return hash.secretDigest()
    }
}
