import OpenPGP
import Primitives
import Sealing

extension Keyring {
    /// The certificate with the signatures that others have made on it.
    package func wholeCertificate(of key: StoredKey) throws -> Certificate {
        try read { try $0.wholeCertificate(of: key) } ?? key.certificate
    }

    /// The transferable secret key, protected as its profile says. `packets` are those of its certificate to write.
    package func exportSecret(_ key: StoredKey, in packets: [Packet], password: SecretBytes) throws -> [Packet] {
        try key.certificate.secretPackets(
            secrets(of: key, to: "export a secret key"), in: packets, password: password,
            cost: Profile.of(key.certificate.primaryKey).passwordCost, .system)
    }

    /// Notes that the secrets which `keys` had when they were read now exist outside the store.
    package func markBackedUp(_ keys: [StoredKey]) throws {
        guard !keys.allSatisfy(\.isBackedUp) else { return }
        try write { transaction in
            for exported in keys {
                guard var key = try transaction.key(exported.fingerprint) else { continue }
                key.backedUp = (key.backedUp + exported.secrets).unique
                try transaction.save(key)
            }
        }
    }

    func secrets(of key: StoredKey, to purpose: String) throws -> [SecretKey] {
        try key.certificate.keys.filter(key.hasSecret).map { try secretKey($0, to: purpose) }
    }
}

extension StoredKey {
    /// The spare revocation as a revocation certificate. Version 6 puts the key before it (RFC 9580, 10.1.2), and
    /// GnuPG expects the signature alone (10.1.3).
    package func revocationCertificate() throws -> [Packet] {
        guard let spareRevocation else { throw KeyringError.noRevocation(fingerprint) }
        let key: PublicKey = certificate.primaryKey
        return (key.version == 6 ? [Packet(.publicKey, key.body)] : []) + [spareRevocation.packet]
    }
}
