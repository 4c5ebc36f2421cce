import CNettle
import CSodium

/// Pure EdDSA (RFC 8032) with native encodings. libgcrypt is avoided: crafted public keys make it end the process.
package enum EdwardsCurve: Sendable, CaseIterable {
    case ed25519, ed448

    /// The length of a seed and of a public key. A signature is twice as long.
    package var keySize: Int { self == .ed25519 ? 32 : 57 }

    package func generateSeed() -> SecretBytes { Random.secret(keySize) }

    package func publicKey(seed: SecretBytes) throws -> [UInt8] {
        guard seed.count == keySize else { throw CryptoError.invalidKey }
        guard self == .ed448 else { return [UInt8](revealing: Self.expand(seed).suffix(keySize)) }
        return [UInt8](count: keySize) { output in
            Libraries.withNettle { seed.withPointer { nettle_ed448_shake256_public_key(output.start, $0.start) } }
        }
    }

    /// The public key is always derived from the seed, because signing under a mismatched one would reveal the seed.
    package func sign(_ message: [UInt8], seed: SecretBytes) throws -> [UInt8] {
        guard seed.count == keySize else { throw CryptoError.invalidKey }
        return try [UInt8](count: 2 * keySize) { signature in
            switch self {
            case .ed25519:
                _ = Self.expand(seed).withPointer {
                    crypto_sign_ed25519_detached(signature.start, nil, message, UInt64(message.count), $0.start)
                }
            case .ed448:
                let publicKey: [UInt8] = try publicKey(seed: seed)
                Libraries.withNettle {
                    seed.withPointer {
                        nettle_ed448_shake256_sign(publicKey, $0.start, message.count, message, signature.start)
                    }
                }
            }
        }
    }

    package func verify(_ signature: [UInt8], of message: [UInt8], publicKey: [UInt8]) -> Bool {
        guard publicKey.count == keySize, signature.count == 2 * keySize else { return false }
        switch self {
        case .ed25519:
            Libraries.startSodium()
            return crypto_sign_ed25519_verify_detached(signature, message, UInt64(message.count), publicKey) == 0
        case .ed448:
            Libraries.startNettle()
            // The unused bits that end R and S must be zero (RFC 8032, 5.2.7). nettle does not look at them all.
            let isCanonical: Bool = signature[keySize - 1] & 0x7F == 0 && signature.last == 0
            guard isCanonical, !Self.hasSmallOrder(ed448: publicKey) else { return false }
            return nettle_ed448_shake256_verify(publicKey, message.count, message, signature) == 1
        }
    }

    /// Returns libsodium's form of a secret key, which is the seed followed by the public key.
    private static func expand(_ seed: SecretBytes) -> SecretBytes {
        SecretBytes(count: 64) { secretKey in
            var publicKey = [UInt8](repeating: 0, count: 32)
            _ = seed.withPointer { crypto_sign_ed25519_seed_keypair(&publicKey, secretKey.start, $0.start) }
        }
    }

    /// nettle accepts the four points of small order, under which anyone can sign. Their y is 0, 1 or p - 1.
    /// Encodings of p and above, which would name them again, are refused with them.
    private static func hasSmallOrder(ed448 key: [UInt8]) -> Bool {
        let y: [UInt8] = key.dropLast().reversed()
        let half = [UInt8](repeating: 0xFF, count: 27) + [0xFE]
        let isZeroOrOne: Bool = y.dropLast().allSatisfy { $0 == 0 } && key[0] <= 1
        let isBelowPMinusOne: Bool = y.lexicographicallyPrecedes(half + half) && key[56] & 0x7F == 0
        return isZeroOrOne || !isBelowPMinusOne
    }
}
