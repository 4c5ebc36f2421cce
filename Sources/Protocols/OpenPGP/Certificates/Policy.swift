import Primitives

/// The rules on algorithms and clocks. docs/policy.md gives the reasons.
package enum Policy {
    /// How far apart two clocks may be, in seconds.
    package static let clockTolerance: Int = 30 * 60

    /// 2023-02-01. Very many keys were bound with SHA-1 before then, and forging a binding for an honest key takes
    /// more than the collisions that are known.
    static let endOfSHA1Bindings: Time = Time(seconds: 1_675_209_600)
}

extension Signature {
    /// Orders signatures by their contents alone, never by the order in which they came. Within one second a
    /// revocation is the last word, and after it the signature with the earliest expiry.
    static func isOlder(_ left: Signature, _ right: Signature) -> Bool {
        func age(_ signature: Signature) -> (Time, Int, Int) {
            (signature.created, signature.type.isRevocation ? 1 : 0, -(signature.keyValidityPeriod ?? .max))
        }
        guard age(left) == age(right) else { return age(left) < age(right) }
        return left.identity.lexicographicallyPrecedes(right.identity)
    }

    /// Why this verified self-signature may not bind anything. A revocation is never asked: it counts regardless.
    var bindingProblem: KeyProblem? {
        if hasUnknownCriticalSubpacket { return .unknownCriticalSubpacket }
        let isOldSHA1: Bool = hashAlgorithm == .sha1 && created < Policy.endOfSHA1Bindings
        return hashAlgorithm.isWeak && !isOldSHA1 ? .weakSelfSignature(hashAlgorithm) : nil
    }
}

extension PublicKey {
    /// Why no data signature by this key is believed.
    var verifyingProblem: KeyProblem? {
        if !isSupported { return .unsupportedAlgorithm(algorithmName) }
        return isTooShort ? .tooShort(algorithmName) : algorithm.canSign ? nil : .noSigningKey
    }

    /// Why no signature is made with this key.
    var signingProblem: KeyProblem? {
        algorithm == .dsa ? .outdatedAlgorithm("DSA") : verifyingProblem
    }

    /// Why nothing is encrypted to this key.
    var encryptingProblem: KeyProblem? {
        if !isSupported { return .unsupportedAlgorithm(algorithmName) }
        if isElGamal { return .outdatedAlgorithm("ElGamal") }
        return isTooShort ? .tooShort(algorithmName) : algorithm.canEncrypt ? nil : .noEncryptionKey
    }
}

extension Component {
    /// The self-signatures that bind the component or once did, the oldest first.
    var bindings: [Signature] { unrevokedSignatures.filter { !$0.isDesignation }.sorted(by: Signature.isOlder) }

    var designations: [Signature] { selfSignatures.filter(\.isDesignation) }

    /// The self-signatures that are neither revocations nor Direct Key signatures that have been revoked.
    var unrevokedSignatures: [Signature] {
        let cancellations: [Signature] = rank == 0 ? selfSignatures.filter { $0.type == .certificationRevocation } : []
        let cancelledUntil: Time? = cancellations.map(\.created).max()
        return selfSignatures.filter { signature in
            !signature.type.isRevocation && cancelledUntil.map { $0 < signature.created } ?? true
        }
    }

    /// The self-signature in force at `time`: the newest by then that the policy allows (RFC 9580, 5.2.3.10).
    /// Where none is that old the oldest stands in, because GnuPG drops the old one when it renews a key. One that is
    /// dated after `now` never does.
    func binding(under primary: PublicKey, at time: Time, now: Time) -> Result<Signature, KeyProblem> {
        let all: [Signature] = bindings
        let allowed: [Signature] = all.filter { $0.bindingProblem == nil }.withoutCorrected(on: key ?? primary)
        if let inForce = allowed.last(where: { $0.created <= time + Policy.clockTolerance }) {
            return .success(inForce)
        }
        guard let oldest = allowed.first else { return .failure(all.last?.bindingProblem ?? .noSelfSignature) }
        guard oldest.created > now + Policy.clockTolerance else { return .success(oldest) }
        let made: Time = (key ?? primary).created
        return .failure(
            made > now + Policy.clockTolerance ? .notYetCreated(made, now: now) : .notYetBound(oldest.created, now: now)
        )
    }
}

extension [Signature] {
    /// A self-signature by which `key` had expired before it was made counts as corrected by any other one from the
    /// same second, and is left out.
    fileprivate func withoutCorrected(on key: PublicKey) -> [Signature] {
        func statesPastExpiry(_ signature: Signature) -> Bool {
            signature.keyValidityPeriod.map { key.created + $0 < signature.created } ?? false
        }
        guard contains(where: statesPastExpiry) else { return self }
        let corrections: Set<Time> = Set(filter { !statesPastExpiry($0) }.map(\.created))
        return filter { !statesPastExpiry($0) || !corrections.contains($0.created) }
    }
}
