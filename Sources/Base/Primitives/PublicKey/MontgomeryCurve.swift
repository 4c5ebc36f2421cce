import CNettle
import CSodium

/// X25519 and X448 (RFC 7748) with native, little-endian encodings.
package enum MontgomeryCurve: Sendable, CaseIterable {
    case x25519, x448

    /// The length of a secret key, a public key and a shared secret.
    package var keySize: Int { self == .x25519 ? 32 : 56 }

    /// Makes a secret key that is already clamped, as GnuPG expects.
    package func generateSecretKey() -> SecretBytes { clamped(Random.secret(keySize)) }

    /// Sets the bits that the function fixes (RFC 7748, 5) in a scalar of `keySize` bytes.
    package func clamped(_ scalar: SecretBytes) -> SecretBytes {
        SecretBytes(count: keySize) { key in
            key.copy(scalar)
            switch self {
            case .x25519:
                key[0] &= 0xF8
                key[31] = key[31] & 0x7F | 0x40
            case .x448:
                key[0] &= 0xFC
                key[55] |= 0x80
            }
        }
    }

    package func publicKey(secretKey: SecretBytes) throws -> [UInt8] {
        guard secretKey.count == keySize else { throw CryptoError.invalidKey }
        return [UInt8](count: keySize) { output in
            secretKey.withPointer { scalar in
                switch self {
                case .x25519: _ = crypto_scalarmult_curve25519_base(output.start, scalar.start)
                case .x448: Libraries.withNettle { nettle_curve448_mul_g(output.start, scalar.start) }
                }
            }
        }
    }

    /// Refuses a public key of small order, which would make the secret all zeros.
    package func sharedSecret(secretKey: SecretBytes, publicKey: [UInt8]) throws -> SecretBytes {
        guard secretKey.count == keySize, publicKey.count == keySize else { throw CryptoError.invalidKey }
        let shared = SecretBytes(count: keySize) { output in
            secretKey.withPointer { scalar in
                switch self {
                case .x25519: _ = crypto_scalarmult_curve25519(output.start, scalar.start, publicKey)
                case .x448: Libraries.withNettle { nettle_curve448_mul(output.start, scalar.start, publicKey) }
                }
            }
        }
        guard !shared.isAllZeros else { throw CryptoError.invalidKey }
        return shared
    }
}
