import OpenPGP
import Platform
import Primitives
import Sealing

// The changes that an owner makes to a key. Each is merged into the store, so two at once both take effect.

extension Keyring {
    /// Moves the expiry of the primary key and its subkeys, under new self-signatures. The subkeys that newer ones
    /// have relieved stay expired.
    package func setExpiry(of key: StoredKey, to expires: Time?) throws -> (key: StoredKey, relieved: [PublicKey]) {
        let old: Certificate = key.certificate
        let (certifier, time) = try certifier(for: key, to: "renew")
        let relieved: [BoundKey] = (try? old.validated(at: time))?.relievedSubkeys ?? []
        func secret(_ subkey: PublicKey) throws -> SecretKey? {
            key.hasSecret(subkey) ? try secretKey(subkey, to: "renew \(key.name)") : nil
        }
        var renewed: Certificate = try certifier.renewing(
            old, expires: expires, where: { !relieved.contains(where: $0.isComponent) }, secret: secret)
        for subkey in relieved {
            renewed = try certifier.renewing(
                renewed, expires: subkey.expires, where: { $0.isComponent(of: subkey) && $0.needsNewBinding },
                secret: secret)
        }
        let wanted: Time? = expires.map { max($0, old.primaryKey.created + 1) }
        guard let result = try? renewed.validated(at: time), result.primaryKey.expires == wanted else {
            throw KeyringError.noUserIDLeft(key.fingerprint)
        }
        return (try save(certifier.withoutCriticalExpiries(renewed)), relieved.map(\.key))
    }

    /// Adds an encryption subkey that expires with the key, and ends the use of all others for encryption. Their
    /// secrets stay, for old messages, and one that also signs or authenticates goes on doing that.
    package func rotate(_ key: StoredKey) throws -> (key: StoredKey, subkey: PublicKey) {
        let valid: ValidCertificate = try key.certificate.changeable(mayBeExpired: false)
        let (certifier, time) = try certifier(for: key, to: "rotate")
        let current: [BoundKey] = valid.subkeys.filter { $0.canEncrypt && $0.problem(at: time) == nil }
        var rotated: Certificate = try current.reduce(key.certificate) { certificate, old in
            try certifier.renewing(
                certificate, expires: old.hasOtherUses ? old.expires : time,
                withdrawing: old.hasOtherUses ? .encrypt : [], where: { $0.isComponent(of: old) }, secret: { _ in nil })
        }
        if valid.primaryKey.canEncrypt {
            rotated = try certifier.renewing(
                rotated, expires: valid.primaryKey.expires, withdrawing: .encrypt,
                where: { $0.userID != nil || $0.isComponent(of: valid.primaryKey) }, secret: { _ in nil })
        }
        let subkey: SecretKey = try Profile.of(key.certificate.primaryKey).makeEncryptionKey(at: time)
        let pendingImport = PendingImport(
            certificate: try certifier.adding(
                encryptionKey: subkey.publicKey, expires: valid.primaryKey.expires,
                to: certifier.withoutCriticalExpiries(rotated)),
            secrets: [subkey], isBackedUp: false)
        return (
            try writeSecrets(to: "rotate \(key.name)") { try $0.merge(pendingImport, with: $1).key }, subkey.publicKey
        )
    }

    /// Adds a user ID, or takes a revoked one up again.
    package func add(_ userID: UserID, to key: StoredKey) throws -> ImportReport.Entry {
        let valid: ValidCertificate = try key.certificate.changeable(mayBeExpired: true)
        guard !valid.binds(userID) else { throw KeyringError.userIDExists(userID.text, on: key.fingerprint) }
        let certifier: Certifier = try certifier(for: key, to: "change").certifier
        let changed: Certificate = try certifier.withoutCriticalExpiries(certifier.adding(userID, to: valid))
        return try write { try $0.merge(PendingImport(certificate: changed)) }
    }

    private func certifier(for key: StoredKey, to verb: String) throws -> (certifier: Certifier, time: Time) {
        if let problem = key.certificate.renewalProblem { throw KeyringError.cannotChange(key.fingerprint, problem) }
        let primary: SecretKey = try primarySecret(of: key, to: verb)
        let time: Time = try key.certificate.nextChange()
        return (Certifier(primaryKey: primary, at: time), time)
    }
}

extension Certificate {
    /// The time for a self-signature that must supersede those before it. Programs break a tie in different ways, so
    /// this waits out the second of the last change.
    func nextChange() throws -> Time {
        let lastChange: Time = lastChange(asOf: .now)
        let time: Time = max(.now, lastChange + 1)
        guard time - .now <= Policy.clockTolerance else { throw KeyringError.changedInFuture(fingerprint, lastChange) }
        if time - .now == 1 { time.wait() }
        return time
    }

    fileprivate func changeable(mayBeExpired: Bool) throws -> ValidCertificate {
        if let problem = problem(at: .now), !mayBeExpired || KeyStatus(problem) != .expired {
            throw KeyringError.cannotChange(fingerprint, problem)
        }
        return try validated(at: .now)
    }
}

extension ValidCertificate {
    /// Those that have expired while the primary key, and a newer subkey for the same use, went on.
    fileprivate var relievedSubkeys: [BoundKey] {
        subkeys.filter { old in
            guard let end = old.expires, end <= time, old.revocation == nil,
                primaryKey.expires.map({ end < $0 }) ?? true
            else { return false }
            return subkeys.contains { new in
                new.key.created > old.key.created && !new.flags.isDisjoint(with: old.flags)
                    && new.expires.map { $0 > end } ?? true
            }
        }
    }
}

extension BoundKey {
    fileprivate var canEncrypt: Bool { !flags.isDisjoint(with: .encrypt) }
}

extension Component {
    fileprivate func isComponent(of bound: BoundKey) -> Bool { key?.fingerprint == bound.key.fingerprint }
}
