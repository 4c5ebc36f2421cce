import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
import Profiles
import Sealing
import Vault

/// What a backup has covered.
package struct BackupContents {
    /// As they were read.
    package let keys: [StoredKey]
    package let itemCount: Int
    /// The stored secrets that do not belong to their keys. They are in the backup, and a restore leaves them out.
    package let skipped: [KeyFile.Skipped]
}

extension Keyring {
    /// Asks for the passphrase now, if the backup will need it.
    package func prepareBackup() throws {
        guard let store = try session.store() else { throw BackupError.nothingToBackUp }
        if store.mode != nil { _ = try session.authenticate(to: "make a backup") }
    }

    /// Writes all that the store holds to `sink`, which must encrypt it. Every byte passes through the reader that a
    /// restore uses, and `sink` is finished only if that has found every key and secret again.
    package func writeBackup(to sink: any Sink) throws -> BackupContents {
        let keys: [StoredKey] = try allKeys()
        let written = Tee(try BackupWriter(self, keys: keys), copyingTo: sink)
        do {
            let reader = try BackupReader(written)
            let head = try BackupHead(reader)
            try head.check(holds: keys)
            var itemCount: Int = 0
            while try reader.nextItem() != nil { itemCount += 1 }
            try written.drain()
            try sink.finish()
            return BackupContents(keys: keys, itemCount: itemCount, skipped: head.keys.skipped)
        } catch BackupError.damaged(let part) {
            throw BackupError.wouldNotRestore(part)
        }
    }
}

extension BackupHead {
    fileprivate func check(holds stored: [StoredKey]) throws {
        let read: [Fingerprint: [PendingImport]] = Dictionary(
            grouping: keys.imports.joined(), by: \.certificate.fingerprint)
        for key in stored {
            guard let pendingImport = read[key.fingerprint]?.first,
                pendingImport.certificate.selfSignatureCount >= key.certificate.selfSignatureCount,
                falseSecrets.union(pendingImport.secrets.map(\.publicKey.fingerprint)).isSuperset(of: key.secrets)
            else { throw BackupError.damaged("the key \(key.fingerprint)") }
        }
    }
}

extension Certificate {
    fileprivate var selfSignatureCount: Int { components.reduce(0) { $0 + $1.selfSignatures.count } }
}

/// The plaintext of a backup. A key's secrets are unsealed, and an item is opened, only when its turn comes.
private final class BackupWriter: Source {
    private let keyring: Keyring
    private let vault: Vault
    /// What is still to be written, the next last.
    private var keys: [StoredKey]
    private var lastOwn: BackupRecord?
    private var marks: [BackupRecord]?
    private var names: [String]
    private var contents: (any Source)?
    private var ready: [Block] = [Block(Array("\(BackupRecord.title) \(BackupRecord.format)\n".utf8))]
    private var hasEnded: Bool = false

    init(_ keyring: Keyring, keys: [StoredKey]) throws {
        self.keyring = keyring
        self.keys = keys.reversed()
        vault = Vault(keyring.session)
        names = try vault.items().map(\.name).reversed()
        let lock: [BackupRecord] = [BackupRecord(.setting, [Keyring.privacyLockName, BackupRecord.word("on")])]
        marks =
            try (keyring.read { try $0.backupRecords(of: keys) } ?? []) + (keyring.session.privacyLock() ? lock : [])
    }

    func next() throws -> Block? {
        while ready.isEmpty, !hasEnded {
            ready = try nextRecords().flatMap(\.encoded).filter { !$0.isEmpty }.reversed()
        }
        return ready.popLast()
    }

    private func nextRecords() throws -> [BackupRecord] {
        if let key = keys.popLast() { return try records(of: key, isBeforeContacts: keys.last?.hasSecrets == false) }
        if let marks = marks.take() { return marks }
        if let block = try contents?.next() { return [BackupRecord(.data, encoding: block)] }
        guard let name = names.popLast() else {
            hasEnded = true
            return [BackupRecord(.end)]
        }
        do {
            let (item, source) = try vault.open(name)
            contents = source
            let times: [String] = [item.created, item.expires].compactMap { $0?.seconds.description }
            return [BackupRecord(.item, [BackupRecord.word(name)] + times)]
        } catch VaultError.noSuchItem {
            // It has expired since it was listed.
            return []
        }
    }

    /// GnuPG gives up at a packet that it cannot parse, and drops the key before it too. So it is shown only what it
    /// reads, and the whole key follows where it does not look if that is more. The last secret key is repeated as a
    /// certificate, so that no contact can cost it.
    private func records(of key: StoredKey, isBeforeContacts: Bool) throws -> [BackupRecord] {
        let whole: Certificate = try keyring.wholeCertificate(of: key)
        let secrets: [SecretKey] = try keyring.secrets(of: key, to: "make a backup")
        func record(_ packets: [Packet], with secrets: [SecretKey], isForGnuPG: Bool) throws -> BackupRecord {
            let cost: PasswordCost = Profile.passwordCost(for: whole.primaryKey)
            let all: [Packet] =
                try secrets.isEmpty
                ? packets : whole.secretPackets(secrets, in: packets, password: nil, cost: cost, .system)
            let text = MemorySink()
            // GnuPG overlooks armor that starts with a space, which other programs read.
            if !isForGnuPG { try text.write(text: " ") }
            let armor = ArmorWriter(secrets.isEmpty ? .publicKey : .privateKey, checksum: whole.needsChecksum, to: text)
            try armor.write(all.encoded)
            try armor.finish()
            return BackupRecord(secrets.isEmpty ? .certificate : .secretKey, body: text.contents)
        }

        var records: [BackupRecord] = []
        let readable: [Packet] = whole.partReadByGnuPG?.portablePackets(at: .now, keeping: key.hasSecret) ?? []
        if !readable.isEmpty {
            records.append(try record(readable, with: secrets, isForGnuPG: true))
            if key.hasSecrets { lastOwn = try record(readable, with: [], isForGnuPG: true) }
        }
        if Set(readable.map(\.identity)) != Set(whole.packets.map(\.identity)) {
            records.append(try record(whole.packets, with: secrets, isForGnuPG: false))
        }
        return records + (isBeforeContacts ? [lastOwn.take()].compactMap { $0 } : [])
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
            // A restore verifies the others again, by the self-signatures that name their revokers.
            records += key.certificate.designatedRevocations
                .filter { !key.certificate.designatedRevokers.contains($0.revoker.fingerprint) }
                .map { BackupRecord(.designatedRevocation, [name], encoding: Block($0.encoded)) }
            if let certified = try certified(key) {
                records.append(BackupRecord(.certifications, encoding: certified.packets.encoded))
            }
        }
        records += try all(in: .addresses).map {
            BackupRecord(.address, [$0.key.hex, [UInt8](revealing: $0.value).hex])
        }
        for (kind, domain) in [
            (BackupRecord.Kind.looseRevocation, Domain.revocations), (.logPin, LogPin.domain),
            (.logFirstUse, FirstUse.domain), (.logEvidence, LogConflict.domain),
        ] {
            records += try all(in: domain).map { BackupRecord(kind, encoding: $0.value) }
        }
        return try records
            + Setting.allCases.compactMap { name in
                try setting(name).map { BackupRecord(.setting, [name.rawValue, BackupRecord.word($0)]) }
            }
    }
}
