import OpenPGP
import Primitives

/// Makes the changes that the owner of a key can make. Each method returns a changed certificate and stores nothing.
package struct KeyEditor {
    private let certificate: Certificate
    private let clock: any WallClock
    private let privateKey: (PublicKey) throws -> (any PrivateKey)?

    /// `privateKey` opens the primary key or a subkey, and returns nil if the owner does not have it here. It is
    /// called only once the change is known to be allowed.
    package init(
        _ certificate: Certificate, clock: any WallClock, privateKey: @escaping (PublicKey) throws -> (any PrivateKey)?
    ) {
        self.certificate = certificate
        self.clock = clock
        self.privateKey = privateKey
    }

    /// Moves the expiry of the primary key and its subkeys, under new self-signatures. The subkeys that newer ones
    /// have replaced stay expired.
    package func settingExpiry(to expires: Time?) throws -> (certificate: Certificate, replaced: [PublicKey]) {
        let (certifier, time) = try certifierForRenewal()
        let replaced: [BoundKey] = (try? certificate.validated(at: time))?.replacedSubkeys ?? []
        var renewed: Certificate = try certifier.renewing(
            certificate, expires: expires, where: { !replaced.contains(where: $0.isComponent) }, secret: privateKey)
        for subkey in replaced {
            renewed = try certifier.renewing(
                renewed, expires: subkey.expires, where: { $0.isComponent(of: subkey) && $0.needsNewBinding },
                secret: privateKey)
        }
        let wanted: Time? = expires.map { max($0, certificate.primaryKey.created + 1) }
        guard let result = try? renewed.validated(at: time), result.primaryKey.expires == wanted else {
            throw KeyChangeError.noUserIDLeft(certificate.fingerprint)
        }
        return (try certifier.withoutCriticalExpiries(renewed), replaced.map(\.key))
    }

    /// Adds an encryption subkey that expires with the key, and ends the use of all others for encryption. One that
    /// also signs or authenticates goes on doing that.
    package func rotating() throws -> (certificate: Certificate, subkey: SecretKey) {
        let valid: ValidCertificate = try validForChange(mayBeExpired: false)
        func subkeysInUse(at time: Time) -> [BoundKey] {
            valid.subkeys.filter { $0.canEncrypt && $0.problem(at: time) == nil }
        }
        let profile = try Profile.of(subkeysInUse(at: clock.now).map(\.key), in: certificate)
        let (certifier, time) = try certifierForRenewal()
        var rotated = certificate
        for old in subkeysInUse(at: time) {
            rotated = try certifier.renewing(
                rotated, expires: old.hasOtherUses ? old.expires : time,
                withdrawing: old.hasOtherUses ? .encrypt : [], where: { $0.isComponent(of: old) }, secret: { _ in nil })
        }
        if valid.primaryKey.canEncrypt {
            rotated = try certifier.renewing(
                rotated, expires: valid.primaryKey.expires, withdrawing: .encrypt,
                where: { $0.userID != nil || $0.isComponent(of: valid.primaryKey) }, secret: { _ in nil })
        }
        let subkey: SecretKey = try profile.makeEncryptionKey(at: time)
        rotated = try certifier.adding(
            encryptionKey: subkey.publicKey, expires: valid.primaryKey.expires,
            to: certifier.withoutCriticalExpiries(rotated))
        return (rotated, subkey)
    }

    /// Adds a user ID, or takes a revoked one up again.
    package func adding(_ userID: UserID) throws -> Certificate {
        let valid: ValidCertificate = try validForChange(mayBeExpired: true)
        guard !valid.binds(userID) else { throw KeyChangeError.userIDExists(userID.text, on: certificate.fingerprint) }
        let certifier = try certifierForRenewal().certifier
        return try certifier.withoutCriticalExpiries(certifier.adding(userID, to: valid))
    }

    package func revoking(_ subject: Component.Subject, reason: RevocationReason) throws -> Certificate {
        let primary: any PrivateKey = try primaryKey()
        // A user ID's revocation counts only if it is its last signature. A key's always does, and must never wait.
        let isUserID: Bool = if case .userID = subject { true } else { false }
        let time: Time = isUserID ? try timeOfNextChange() : max(clock.now, certificate.lastChange(asOf: clock.now))
        let certifier = Certifier(primaryKey: primary, at: time)
        return try certifier.revoking(subject, reason: reason, in: certifier.withoutCriticalExpiries(certificate))
    }

    /// Returns `other` with this key's certification of `userID`, which has been checked.
    package func certifying(_ userID: UserID, of other: Certificate) throws -> Certificate {
        guard certificate.fingerprint != other.fingerprint else { throw KeyChangeError.certifyingOwnKey }
        do {
            if let problem = try certificate.validated(at: clock.now).certifyingProblem { throw problem }
        } catch let problem as KeyProblem {
            throw OpenPGPError.cannotSign(with: certificate.fingerprint, problem)
        }
        let primary: any PrivateKey = try primaryKey()
        let time: Time = max(clock.now, primary.publicKey.created)
        let certified: Certificate = try other.certified(as: userID, by: primary, at: time)
        guard certified.isCertified(as: userID, by: certificate, at: time, now: time) else {
            throw OpenPGPError.malformed("the new certification does not verify")
        }
        return certified
    }

    private func primaryKey() throws -> any PrivateKey {
        guard let key = try privateKey(certificate.primaryKey) else {
            throw KeyChangeError.noPrimarySecret(certificate.fingerprint)
        }
        return key
    }

    private func certifierForRenewal() throws -> (certifier: Certifier, time: Time) {
        if let problem = certificate.renewalProblem {
            throw KeyChangeError.cannotChange(certificate.fingerprint, problem)
        }
        let primary: any PrivateKey = try primaryKey()
        let time: Time = try timeOfNextChange()
        return (Certifier(primaryKey: primary, at: time), time)
    }

    /// Returns the time for a self-signature that must supersede those before it. Programs break a tie in different
    /// ways, so this waits out the second of the last change.
    private func timeOfNextChange() throws -> Time {
        let now: Time = clock.now
        let lastChange: Time = certificate.lastChange(asOf: now)
        let time: Time = max(now, lastChange + 1)
        guard time - now <= Policy.clockTolerance else {
            throw KeyChangeError.changedInFuture(certificate.fingerprint, lastChange)
        }
        if time - now == 1 { clock.wait(until: time) }
        return time
    }

    private func validForChange(mayBeExpired: Bool) throws -> ValidCertificate {
        let now: Time = clock.now
        if let problem = certificate.problem(at: now), !mayBeExpired || KeyStatus(problem) != .expired {
            throw KeyChangeError.cannotChange(certificate.fingerprint, problem)
        }
        return try certificate.validated(at: now)
    }
}

/// Why the owner's change to a key was refused.
package enum KeyChangeError: Error, CustomStringConvertible {
    case noPrimarySecret(Fingerprint)
    /// The key was made or changed at this time, and no self-signature can be dated after that yet.
    case changedInFuture(Fingerprint, Time)
    case cannotChange(Fingerprint, KeyProblem)
    case cannotUpdate(Fingerprint, KeyProblem)
    /// Every user ID is revoked, and a version 4 key has nowhere else to state its expiry.
    case noUserIDLeft(Fingerprint)
    case userIDExists(String, on: Fingerprint)
    case certifyingOwnKey

    package var description: String {
        switch self {
        case .cannotUpdate(let key, let problem): "cannot update \(key): \(problem)"
        case .noPrimarySecret(let key): "the secret primary key of \(key) is not here, only subkeys"
        case .changedInFuture(let key, let time): "\(key) was last changed in the future, at \(time.dateAndTime)"
        case .cannotChange(let key, let problem): "cannot change \(key): \(problem)"
        case .noUserIDLeft(let key): "cannot change when \(key) expires: it has no valid user ID"
        case .userIDExists(let userID, let key): "\(key) already has the user ID '\(userID)'"
        case .certifyingOwnKey: "a key cannot certify itself"
        }
    }
}

extension ValidCertificate {
    /// The subkeys that have expired while the primary key, and a newer subkey for the same use, went on.
    fileprivate var replacedSubkeys: [BoundKey] {
        subkeys.filter { old in
            guard let end = old.expires, end <= time, old.revocation == nil, !primaryKey.isExpired(at: end) else {
                return false
            }
            return subkeys.contains { new in
                new.key.created > old.key.created && !new.flags.isDisjoint(with: old.flags) && !new.isExpired(at: end)
            }
        }
    }
}

extension Component {
    fileprivate func isComponent(of bound: BoundKey) -> Bool { key?.fingerprint == bound.key.fingerprint }
}

/// Brings a secret key up to current practice. docs/sop.md lists what it changes.
package struct KeyUpdate {
    /// An expiry within this many seconds is moved.
    private static let margin: Int = 90 * Time.secondsPerDay
    private static let validity: Int = 3 * 365 * Time.secondsPerDay

    private var key: TransferableKey
    private let passwords: KeyPasswords
    private let time: Time
    /// Opened only once there is something to sign.
    private var primary: (key: SecretKey, password: SecretBytes?)?

    package static func apply(
        to key: TransferableKey, merging others: KeyFile, signingOnly: Bool, _ passwords: KeyPasswords, at time: Time
    ) throws -> TransferableKey {
        var merged: TransferableKey = key
        merged.certificate = try others.merged(into: [key.certificate]).first ?? key.certificate
        var update = KeyUpdate(
            key: merged, passwords: passwords, time: max(time, merged.certificate.lastChange(asOf: time)))
        do {
            if let problem = merged.certificate.renewalProblem { throw problem }
            try update.renewBindings()
            try update.addMissingSubkeys(signingOnly: signingOnly)
        } catch let problem as KeyProblem {
            throw KeyChangeError.cannotUpdate(key.certificate.fingerprint, problem)
        }
        return update.key
    }

    private mutating func renewBindings() throws {
        let old = key.certificate
        let ends: Time? =
            (try? old.validated(at: time)).map(\.primaryKey.expires)
            ?? old.components.filter { !$0.isSubkey }.compactMap { $0.statedExpiry(of: old.primaryKey) }.max()
        // A subkey that lapsed before the key did was meant to.
        let dueSpan: Range<Time> = min(time, ends ?? time)..<(time + Self.margin)
        for component in old.components {
            let expires: Time? = component.isSubkey ? component.key.flatMap(component.statedExpiry) : ends
            let isDue: Bool = if let expires { dueSpan.contains(expires) } else { false }
            guard isDue || component.needsNewBinding else { continue }
            key.certificate = try certifier().renewing(
                key.certificate, expires: isDue ? time + Self.validity : expires, droppingOutdated: true,
                where: { $0.identity == component.identity },
                secret: { [key, passwords] in try key.secret(of: $0).map { try passwords.unlock($0).key } })
        }
        if primary != nil { key.certificate = try certifier().withoutCriticalExpiries(key.certificate) }
        key.certificate = key.certificate.withoutOutdatedAdvertisements
    }

    private mutating func addMissingSubkeys(signingOnly: Bool) throws {
        let valid: ValidCertificate = try key.certificate.validated(at: time)
        if let problem = valid.primaryKey.problem(at: time) { throw problem }
        let profile = try Profile.of([], in: key.certificate)
        let expires: Time? = valid.primaryKey.expires
        // A stub stands for a secret on a card. Without the primary key's secret, nothing could be added anyway.
        let held: Set<Fingerprint> = Set(key.secrets.map(\.publicKey.fingerprint))
        let canAdd: Bool = key.secret(of: valid.primaryKey.key) != nil && key.omitted.isEmpty
        func isHeld(_ key: PublicKey) -> Bool { !canAdd || held.contains(key.fingerprint) }
        var added: [SecretKey] = []
        if (try? valid.signingKey(hasSecret: isHeld)) == nil {
            let subkey = try SecretKey(generating: profile.primaryKey, version: profile.version, at: time)
            key.certificate = try certifier().adding(signingKey: subkey, expires: expires, to: key.certificate)
            added.append(subkey)
        }
        if !signingOnly, (try? valid.recipient())?.keys.contains(where: isHeld) != true {
            let subkey: SecretKey = try profile.makeEncryptionKey(at: time)
            key.certificate = try certifier()
                .adding(encryptionKey: subkey.publicKey, expires: expires, to: key.certificate)
            added.append(subkey)
        }
        guard !added.isEmpty else { return }
        try key.add(added, under: primary?.password, cost: profile.passwordCost, passwords.resources)
    }

    private mutating func certifier() throws -> Certifier {
        let opened: (key: SecretKey, password: SecretBytes?) =
            try primary ?? key.unlock(key.certificate.primaryKey, passwords)
        primary = opened
        return Certifier(primaryKey: opened.key, at: time)
    }
}
