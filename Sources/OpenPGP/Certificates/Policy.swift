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
    /// Within one second a revocation is the last word.
    static func isOlder(_ left: Signature, _ right: Signature) -> Bool {
        (left.created, left.type.isRevocation ? 1 : 0) < (right.created, right.type.isRevocation ? 1 : 0)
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
        if case .elGamal = material { return .outdatedAlgorithm("ElGamal") }
        return isTooShort ? .tooShort(algorithmName) : algorithm.canEncrypt ? nil : .noEncryptionKey
    }
}

extension Component {
    /// The self-signature in force at `time`: the newest by then that the policy allows (RFC 9580, 5.2.3.10).
    /// Where none is that old the oldest stands in, because GnuPG drops the old one when it renews a key.
    func binding(at time: Time) -> Result<Signature, KeyProblem> {
        let bindings: [Signature] = selfSignatures.filter { !$0.type.isRevocation }.sorted { $0.created < $1.created }
        let allowed: [Signature] = bindings.filter { $0.bindingProblem == nil }
        let found: Signature? = allowed.last { $0.created <= time + Policy.clockTolerance } ?? allowed.first
        return found.map(Result.success) ?? .failure(bindings.last?.bindingProblem ?? .noSelfSignature)
    }

    /// The revocation that voids the most: a hard one before a soft one, then the earliest.
    var revocation: Revocation? {
        selfSignatures.filter(\.type.isRevocation)
            .map { Revocation(time: $0.created, reason: $0.revocationReason) }
            .min { $0.reason.isHard == $1.reason.isHard ? $0.time < $1.time : $0.reason.isHard }
    }
}
