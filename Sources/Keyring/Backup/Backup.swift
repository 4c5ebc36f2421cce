import OpenPGP
import Primitives
import Sealing

/// What a backup or a restore has covered.
package struct BackupContents {
    /// As they were read.
    package var keys: [StoredKey] = []
    package var itemCount: Int = 0
}

extension Keyring {
    /// Asks for the passphrase now, if the backup will need it.
    package func prepareBackup() throws {
        guard let store = try store() else { throw BackupError.nothingToBackUp }
        if store.mode != nil { _ = try authenticate(to: "make a backup") }
    }

    /// Writes all that the store holds to `sink`, which must encrypt it, and finishes that.
    package func writeBackup(to sink: any Sink) throws -> BackupContents {
        var contents: BackupContents = BackupContents(keys: try allKeys())
        try sink.write(text: "\(BackupRecord.title) \(BackupRecord.format)\n")
        for key in contents.keys { try record(of: key).write(to: sink) }
        for record in try read({ try $0.backupRecords(of: contents.keys) }) ?? [] { try record.write(to: sink) }
        if try privacyLock() {
            try BackupRecord(.setting, [Self.privacyLockName, BackupRecord.word("on")]).write(to: sink)
        }

        let vault: Vault = Vault(self)
        for name in try vault.items().map(\.name) {
            do {
                let (item, source) = try vault.open(name)
                let times: [String] = [item.created, item.expires].compactMap { $0?.seconds.description }
                try BackupRecord(.item, [BackupRecord.word(name)] + times).write(to: sink)
                while let block = try source.next() { try BackupRecord(.data, encoding: block).write(to: sink) }
                contents.itemCount += 1
            } catch VaultError.noSuchItem {
                // It has expired since it was listed.
            }
        }
        try BackupRecord(.end).write(to: sink)
        try sink.finish()
        return contents
    }

    private func record(of key: StoredKey) throws -> BackupRecord {
        let whole: Certificate = try wholeCertificate(of: key)
        let packets: [Packet] =
            try key.isOwn
            ? whole.secretPackets(
                secrets(of: key, to: "make a backup"), password: nil, cost: Profile.of(whole.primaryKey).passwordCost,
                .system)
            : whole.packets
        let text: MemorySink = MemorySink()
        // GnuPG gives up at a version that it does not know, and drops the key before it too. It overlooks armor that
        // starts with a space, which other programs read.
        if whole.primaryKey.version != 4 { try text.write(text: " ") }
        let armor: ArmorWriter = ArmorWriter(
            key.isOwn ? .privateKey : .publicKey, checksum: whole.needsChecksum, to: text)
        try armor.write(packets.encoded)
        try armor.finish()
        return BackupRecord(key.isOwn ? .secretKey : .certificate, body: text.contents)
    }
}

extension Snapshot {
    /// All that the store knows beyond the keys themselves and the vault.
    fileprivate func backupRecords(of keys: [StoredKey]) throws -> [BackupRecord] {
        var records: [BackupRecord] = []
        for key in keys {
            let name: String = key.fingerprint.description
            if key.isVerified { records.append(BackupRecord(.verified, [name])) }
            if let revocation = key.spareRevocation {
                records.append(BackupRecord(.revocation, [name], encoding: revocation.packet.body))
            }
            if let certified = try certified(key.fingerprint) {
                records.append(BackupRecord(.certifications, encoding: certified.packets.encoded))
            }
        }
        records += try all(in: .addresses).map {
            BackupRecord(.address, [$0.key.hex, [UInt8](revealing: $0.value).hex])
        }
        for (kind, domain) in [
            (BackupRecord.Kind.logPin, LogPin.domain), (.logFirstUse, FirstUse.domain),
            (.logEvidence, LogConflict.domain),
        ] {
            records += try all(in: domain).map { BackupRecord(kind, encoding: $0.value) }
        }
        return try records
            + Setting.allCases.compactMap { name in
                try setting(name).map { BackupRecord(.setting, [name.rawValue, BackupRecord.word($0)]) }
            }
    }
}
