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

/// The subgroup of prime order on edwards25519, in the encodings of RFC 8032.
package enum Edwards25519 {
    /// A member of the subgroup. Only a difference can be the identity.
    package struct Point: Equatable, Sendable {
        private static let identity: [UInt8] = [1] + [UInt8](repeating: 0, count: 31)

        package let bytes: [UInt8]

        /// Fails for the identity, a point outside the subgroup, and any encoding but the canonical one.
        ///
        /// Some versions of libsodium's own test let points outside the subgroup through (CVE-2025-69277). Multiplying
        /// by eight and dividing again always gives a member, and it is the same point only if that was one.
        package init?(_ bytes: [UInt8]) {
            guard let member = Point(clearingCofactorOf: bytes)?.times(.oneEighth), member.bytes == bytes else {
                return nil
            }
            self = member
        }

        /// Multiplies any point of the curve by eight. Fails if the bytes are no point or the product is the identity.
        package init?(clearingCofactorOf bytes: [UInt8]) {
            guard bytes.count == 32 else { return nil }
            var multiple: [UInt8] = bytes
            for _ in 0..<3 {
                guard let twice = Point(computing: { crypto_core_ed25519_add($0, multiple, multiple) }) else {
                    return nil
                }
                multiple = twice.bytes
            }
            guard multiple != Self.identity else { return nil }
            self.bytes = multiple
        }

        /// Multiplies the generator by `scalar`. Fails for zero.
        package init?(generatorTimes scalar: Scalar) {
            self.init { point in scalar.bytes.withPointer { crypto_scalarmult_ed25519_base_noclamp(point, $0.start) } }
        }

        private init?(computing operation: (UnsafeMutablePointer<UInt8>) -> Int32) {
            Libraries.startSodium()
            var status: Int32 = -1
            bytes = [UInt8](count: 32) { status = operation($0.start) }
            guard status == 0 else { return nil }
        }

        /// Returns nil if the product is the identity. The time does not depend on `scalar`.
        package func times(_ scalar: Scalar) -> Point? {
            Point { output in scalar.bytes.withPointer { crypto_scalarmult_ed25519_noclamp(output, $0.start, bytes) } }
        }

        package func minus(_ other: Point) -> Point? {
            Point { crypto_core_ed25519_sub($0, bytes, other.bytes) }
        }
    }

    /// A number modulo the order of the subgroup. It may be a key, so it is always kept in guarded memory.
    package struct Scalar: Sendable {
        fileprivate static let oneEighth: Scalar = Scalar(
            reducing: [UInt8](count: 32) {
                _ = crypto_core_ed25519_scalar_invert($0.start, [8] + [UInt8](repeating: 0, count: 31))
            })

        /// The number as 32 little-endian bytes.
        package let bytes: SecretBytes

        /// Reduces a little-endian number of up to 64 bytes.
        package init(reducing number: some ByteString) {
            let wide = SecretBytes(count: 64) { $0.copy(number) }
            bytes = SecretBytes(count: 32) { output in
                wide.withPointer { crypto_core_ed25519_scalar_reduce(output.start, $0.start) }
            }
        }

        /// Fails unless `number` has 32 bytes and is below the order.
        package init?(canonical number: some ByteString) {
            guard number.count == 32 else { return nil }
            self.init(reducing: number)
            guard bytes.constantTimeEquals(number) else { return nil }
        }

        /// Takes the secret scalar from the hash of a seed (RFC 8032, 5.1.5).
        package init(clamping digest: SecretBytes) {
            let clamped = SecretBytes(count: 32) { number in
                number.copy(digest.prefix(32))
                number[0] &= 0xF8
                number[31] = number[31] & 0x7F | 0x40
            }
            self.init(reducing: clamped)
        }

        private init(
            _ left: Scalar, _ right: Scalar,
            by operation: (UnsafeMutablePointer<UInt8>, UnsafePointer<UInt8>, UnsafePointer<UInt8>) -> Void
        ) {
            bytes = SecretBytes(count: 32) { output in
                left.bytes.withPointer { left in
                    right.bytes.withPointer { operation(output.start, left.start, $0.start) }
                }
            }
        }

        package static func + (left: Scalar, right: Scalar) -> Scalar {
            Scalar(left, right) { crypto_core_ed25519_scalar_add($0, $1, $2) }
        }

        package static func * (left: Scalar, right: Scalar) -> Scalar {
            Scalar(left, right) { crypto_core_ed25519_scalar_mul($0, $1, $2) }
        }
    }
}
