import OpenPGP
import Primitives

/// A key that has just been generated, and is stored nowhere yet.
package struct NewKey: Sendable {
    package let certificate: Certificate
    /// The primary key first.
    package let secrets: [SecretKey]

    package init(_ profile: Profile, userIDs: [UserID], expires: Time?, at time: Time, canEncrypt: Bool = true) throws {
        let primary = try SecretKey(generating: profile.primaryKey, version: profile.version, at: time)
        let subkeys: [SecretKey] = canEncrypt ? [try profile.makeEncryptionKey(at: time)] : []
        certificate = try Certifier(primaryKey: primary, at: time).makeCertificate(
            userIDs: userIDs, subkeys: subkeys.map(\.publicKey), preferences: profile.preferences, expires: expires)
        secrets = [primary] + subkeys
    }
}

extension Profile {
    func makeEncryptionKey(at time: Time) throws -> SecretKey {
        try SecretKey(generating: encryptionKey, version: version, at: time)
    }
}

extension Keyring {
    /// Stores a new key, which takes over its addresses from any older one. If `announce` then fails, nobody has
    /// learnt of the key, and it is taken back.
    package func add(_ new: NewKey, announce: (StoredKey) throws -> Void) throws -> StoredKey {
        var displaced: [(address: String, holder: Fingerprint)] = []
        let key: StoredKey = try writeSecrets(to: "seal the new key") { transaction, authentication in
            let pendingImport = PendingImport(certificate: new.certificate, secrets: new.secrets, isBackedUp: false)
            let key: StoredKey = try transaction.merge(pendingImport, with: authentication).key
            displaced = try key.certificate.addresses.compactMap { address in
                try transaction.holder(of: address).map { (address, $0) }
            }
            try transaction.bindAddresses(to: key)
            return key
        }
        do {
            try announce(key)
        } catch {
            try write { transaction in
                try transaction.remove(key)
                for (address, holder) in displaced { try transaction.bind(address, to: holder) }
            }
            throw error
        }
        return key
    }
}
