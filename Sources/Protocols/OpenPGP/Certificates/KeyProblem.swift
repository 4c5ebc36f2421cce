import Primitives

/// A reason why the policy does not let a key be used.
package enum KeyProblem: Error, Equatable, Sendable {
    case noSelfSignature
    case weakSelfSignature(HashAlgorithm)
    case unknownCriticalSubpacket
    case notYetCreated(Time, now: Time)
    /// The key exists, but its oldest self-signature is dated in the future.
    case notYetBound(Time, now: Time)
    case expired(Time)
    case revoked(Revocation)
    case noEncryptionKey
    case noSigningKey
    case noBackSignature
    case noSecret
    /// The algorithm is known, but not allowed for this use.
    case outdatedAlgorithm(String)
    case tooShort(String)
    case unsupportedAlgorithm(String)
    /// The certificate is good, but the subkey for this use is not.
    indirect case subkey(KeyProblem)
}

extension KeyProblem: CustomStringConvertible {
    package var description: String { describe("key") }

    /// The problem itself, whichever key has it.
    package var cause: KeyProblem { if case .subkey(let problem) = self { problem } else { self } }

    private func describe(_ noun: String) -> String {
        switch self {
        case .noSelfSignature: "the \(noun) has no valid self-signature"
        case .weakSelfSignature(let hash): "the \(noun)'s self-signature uses \(hash), which is too weak"
        case .unknownCriticalSubpacket: "the \(noun)'s self-signature has an unknown critical subpacket"
        case .notYetCreated(let created, let now):
            "the \(noun) was made in the future, at \(created.dateAndTime), while the clock says \(now.dateAndTime)"
        case .notYetBound(let signed, let now):
            "the \(noun)'s self-signature is dated in the future, \(signed.dateAndTime), while the clock says "
                + now.dateAndTime
        case .expired(let time): "the \(noun) expired on \(time.date)"
        case .revoked(let revocation): "the \(noun) was revoked on \(revocation.time.date) (\(revocation.reason))"
        case .noEncryptionKey: "it has no key for encryption"
        case .noSigningKey: "it has no key for signing"
        case .noBackSignature: "the \(noun) lacks a valid back-signature"
        case .noSecret: "the secret part of the \(noun) is not here"
        case .outdatedAlgorithm(let name): "the \(noun) uses \(name), which is no longer allowed for this"
        case .tooShort(let name): "the \(noun) is \(name), under the 2048 bits that are needed"
        case .unsupportedAlgorithm(let name): "unsupported algorithm: \(name)"
        case .subkey(let problem): problem.describe("subkey")
        }
    }
}
