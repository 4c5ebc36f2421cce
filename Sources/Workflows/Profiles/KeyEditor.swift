import OpenPGP
import Primitives

/// Makes the changes that the owner of a key can make. Each method returns a changed certificate and stores nothing.
package struct KeyEditor {
    private let certificate: Certificate
    private let clock: any WallClock
    private let privateKey: (PublicKey) throws -> (any PrivateKey)?
    private let generate: KeyGenerator

    /// `privateKey` opens the primary key or a subkey, and returns nil if the owner does not have it here. It is
    /// called only once the change is known to be allowed. `generate` makes new subkeys.
    package init(
        _ certificate: Certificate, clock: any WallClock, generate: @escaping KeyGenerator = SecretKey.generate,
        privateKey: @escaping (PublicKey) throws -> (any PrivateKey)?
    ) {
        self.certificate = certificate
        self.clock = clock
        self.generate = generate
        self.privateKey = privateKey
    }

    /// Moves the expiry of the primary key and its subkeys, under new self-signatures. The subkeys that newer ones
    /// have replaced stay expired, and without `movingSubkeys` all stay as they are.
    package func settingExpiry(to expires: Time?, movingSubkeys: Bool = true) throws -> (
        certificate: Certificate, replaced: [PublicKey]
    ) {
        let (certifier, time) = try certifierForRenewal()
        let replaced: [BoundKey] = movingSubkeys ? (try? certificate.validated(at: time))?.replacedSubkeys ?? [] : []
        var renewed: Certificate = try certifier.renewing(
            certificate, expires: expires,
            where: { movingSubkeys ? !replaced.contains(where: $0.isComponent) : !$0.isSubkey }, secret: privateKey)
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

    /// Moves the expiry of these subkeys alone, whether or not newer ones have replaced them.
    package func settingExpiry(ofSubkeys subkeys: [PublicKey], to expires: Time?) throws -> Certificate {
        let before: ValidCertificate = try validForChange(mayBeExpired: true)
        for subkey in subkeys {
            if let revocation = before.bound(subkey)?.revocation {
                throw KeyChangeError.cannotRenew(subkey.fingerprint, of: certificate.fingerprint, .revoked(revocation))
            }
        }
        let (certifier, time) = try certifierForRenewal()
        let renewed: Certificate = try certifier.renewing(
            certificate, expires: expires,
            where: { component in component.isSubkey && subkeys.contains { $0.body == component.key?.body } },
            secret: privateKey)
        let after: ValidCertificate = try renewed.validated(at: time)
        if let unbound = subkeys.first(where: { after.bound($0) == nil }) {
            throw KeyChangeError.cannotRenew(unbound.fingerprint, of: certificate.fingerprint, .noSelfSignature)
        }
        return try certifier.withoutCriticalExpiries(renewed)
    }

    /// Adds a subkey beside those that are there. Without an `algorithm`, it is of the kind that the key already uses.
    package func addingSubkey(for use: SubkeyUse, algorithm: SubkeyAlgorithm? = nil, expires: Time?) throws
        -> NewSubkeys
    {
        let valid: ValidCertificate = try validForChange(mayBeExpired: false)
        let kind: SecretKey.Kind =
            try algorithm?.kind(for: use, under: certificate.primaryKey) ?? valid.usualKinds(for: use)[0]
        if let algorithm = kind.postQuantumAlgorithm,
            !algorithm.isAllowed(inVersion: kind.version(under: certificate.primaryKey))
        {
            throw KeyChangeError.needsVersion6(algorithm, certificate.fingerprint)
        }
        let (certifier, time) = try certifierForRenewal()
        return try addingSubkeys([kind], for: use.flags, expires: expires, to: certificate, by: certifier, at: time)
    }

    package func addingSubkey(_ plan: KeyPlan, expires: Time?) throws -> NewSubkeys {
        _ = try validForChange(mayBeExpired: false)
        let (certifier, time) = try certifierForRenewal()
        let kind: SecretKey.Kind = plan.kind(under: certificate.primaryKey)
        return try addingSubkeys([kind], for: plan.uses, expires: expires, to: certificate, by: certifier, at: time)
    }

    /// Adds an encryption subkey of the kind that the key already uses, which expires with the key, and ends the use of
    /// all others for encryption. One that also signs or authenticates goes on doing that. A key with both a
    /// post-quantum and a classical subkey gets a new one of each, so that all who could write to it still can.
    package func rotating() throws -> NewSubkeys {
        let valid: ValidCertificate = try validForChange(mayBeExpired: false)
        let kinds: [SecretKey.Kind] = try valid.usualKinds(for: .encrypt)
        let (certifier, time) = try certifierForRenewal()
        var rotated = certificate
        for old in valid.subkeys where old.canEncrypt && old.problem(at: time) == nil {
            rotated = try certifier.renewing(
                rotated, expires: old.hasOtherUses ? old.expires : time,
                withdrawing: old.hasOtherUses ? .encrypt : [], where: { $0.isComponent(of: old) }, secret: { _ in nil })
        }
        if valid.primaryKey.canEncrypt {
            rotated = try certifier.renewing(
                rotated, expires: valid.primaryKey.expires, withdrawing: .encrypt,
                where: { $0.userID != nil || $0.isComponent(of: valid.primaryKey) }, secret: { _ in nil })
        }
        return try addingSubkeys(
            kinds, for: .encrypt, expires: valid.primaryKey.expires, to: rotated, by: certifier, at: time)
    }

    /// Adds a user ID, or takes a revoked one up again.
    package func adding(_ userID: UserID) throws -> Certificate {
        let valid: ValidCertificate = try validForChange(mayBeExpired: true)
        guard !valid.binds(userID) else { throw KeyChangeError.userIDExists(userID.text, on: certificate.fingerprint) }
        let certifier = try certifierForRenewal().certifier
        return try certifier.withoutCriticalExpiries(certifier.adding(userID, to: valid))
    }

    /// Makes a user ID the one by which the key is shown.
    package func markingPrimary(_ userID: UserID) throws -> Certificate {
        let valid: ValidCertificate = try validForChange(mayBeExpired: true)
        guard valid.binds(userID) else { throw KeyChangeError.userIDNotValid(userID.text, on: certificate.fingerprint) }
        let certifier = try certifierForRenewal().certifier
        return try certifier.withoutCriticalExpiries(certifier.markingPrimary(userID, in: valid))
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

    private func addingSubkeys(
        _ kinds: [SecretKey.Kind], for uses: KeyFlags, expires: Time?, to old: Certificate, by certifier: Certifier,
        at time: Time
    ) throws -> NewSubkeys {
        let subkeys: [any PrivateKey] = try kinds.map {
            try generate($0, uses, $0.version(under: old.primaryKey), time)
        }
        let bound: Certificate = try subkeys.reduce(old) {
            try certifier.adding($1, for: uses, expires: expires, to: $0)
        }
        return (try certifier.withoutCriticalExpiries(bound), subkeys)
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

/// A certificate with at least one subkey that has just been generated, and is stored nowhere yet.
package typealias NewSubkeys = (certificate: Certificate, subkeys: [any PrivateKey])

/// Why the owner's change to a key was refused.
package enum KeyChangeError: Error, CustomStringConvertible {
    case noPrimarySecret(Fingerprint)
    /// The key was made or changed at this time, and no self-signature can be dated after that yet.
    case changedInFuture(Fingerprint, Time)
    case cannotChange(Fingerprint, KeyProblem)
    case cannotUpdate(Fingerprint, KeyProblem)
    case cannotRenew(Fingerprint, of: Fingerprint, KeyProblem)
    /// Every user ID is revoked, and a version 4 key has nowhere else to state its expiry.
    case noUserIDLeft(Fingerprint)
    case userIDExists(String, on: Fingerprint)
    case userIDNotValid(String, on: Fingerprint)
    case certifyingOwnKey
    case needsVersion6(PublicKeyAlgorithm, Fingerprint)

    package var description: String {
        switch self {
        case .cannotUpdate(let key, let problem): "cannot update \(key): \(problem)"
        case .noPrimarySecret(let key): "the secret primary key of \(key) is not here, only subkeys"
        case .changedInFuture(let key, let time): "\(key) was last changed in the future, at \(time.dateAndTime)"
        case .cannotChange(let key, let problem): "cannot change \(key): \(problem)"
        case .cannotRenew(let subkey, _, let problem): "cannot renew \(subkey): \(KeyProblem.subkey(problem))"
        case .userIDNotValid(let userID, let key): "the user ID '\(userID)' of \(key) is revoked or no longer valid"
        case .noUserIDLeft(let key): "cannot change when \(key) expires: it has no valid user ID"
        case .userIDExists(let userID, let key): "\(key) already has the user ID '\(userID)'"
        case .certifyingOwnKey: "a key cannot certify itself"
        case .needsVersion6(let algorithm, let key): "\(algorithm) needs a version 6 key, and \(key) is older"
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
