import Primitives

/// Something that signs or decrypts with the secret half of one key, wherever that secret is kept.
///
/// It does only the arithmetic that needs the secret. OpenPGP's encodings and key derivations are applied around it,
/// once for all implementations.
package protocol PrivateKey {
    var publicKey: PublicKey { get }

    func sign(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature

    /// Returns the padded message of RSA or ElGamal, or the shared secret of a key agreement. Returns nil for a bad
    /// ciphertext, and throws only if the key cannot be used now, for instance because it is locked.
    func decrypt(_ ciphertext: RawCiphertext) throws -> SecretBytes?
}

/// A signature as its algorithm produces it.
package enum RawSignature {
    case rsa([UInt8])
    case ecdsa(r: [UInt8], s: [UInt8])
    case edDSA([UInt8])
}

/// The part of an encrypted session key that the secret key works on.
package enum RawCiphertext {
    case rsa([UInt8])
    case elGamal(a: [UInt8], b: [UInt8])
    /// The sender's ephemeral public key, in the form that its curve's primitive takes.
    case ephemeralPoint([UInt8])
}

/// A private key that is opened when it is first used, so that the user is not asked for a key that goes unused.
package final class DeferredKey: PrivateKey {
    package let publicKey: PublicKey
    private let open: () throws -> any PrivateKey
    /// A failure is kept too, so that it is not tried again.
    private lazy var opened: Result<any PrivateKey, any Error> = Result(catching: open)

    package init(_ publicKey: PublicKey, open: @escaping () throws -> any PrivateKey) {
        self.publicKey = publicKey
        self.open = open
    }

    package func sign(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature {
        try opened.get().sign(digest: digest, hash: hash)
    }

    package func decrypt(_ ciphertext: RawCiphertext) throws -> SecretBytes? { try opened.get().decrypt(ciphertext) }
}
