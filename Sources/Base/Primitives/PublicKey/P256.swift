import CNettle

/// ECDH over NIST P-256 for the enclave, on nettle: libgcrypt takes milliseconds for each multiplication.
/// A secret key is a 32-byte big-endian number. A public key is `04 || X || Y` (SEC 1, 2.3.3).
package enum P256 {
    package static let secretKeySize: Int = 32
    package static let publicKeySize: Int = 65

    package static func generateSecretKey() -> SecretBytes {
        while true {
            let candidate: SecretBytes = Random.secret(secretKeySize)
            if (try? Scalar(candidate)) != nil { return candidate }
        }
    }

    package static func publicKey(secretKey: SecretBytes) throws -> [UInt8] {
        let scalar = try Scalar(secretKey)
        let product = Point()
        nettle_ecc_point_mul_g(&product.value, &scalar.value)
        return [4] + [UInt8](revealing: product.coordinates())
    }

    /// Returns the X coordinate of the product. Refuses a public key that is not on the curve.
    package static func sharedSecret(secretKey: SecretBytes, publicKey: [UInt8]) throws -> SecretBytes {
        let scalar = try Scalar(secretKey)
        let point = try Point(publicKey)
        let product = Point()
        nettle_ecc_point_mul(&product.value, &scalar.value, &point.value)
        return product.coordinates().prefix(secretKeySize)
    }

    private final class Number {
        var value: __mpz_struct = __mpz_struct()

        init(_ bytes: some ByteString = [UInt8]()) {
            bytes.withPointer { nettle_mpz_init_set_str_256_u(&value, $0.count, $0.start) }
        }

        deinit { __gmpz_clear(&value) }
    }

    private final class Scalar {
        var value: ecc_scalar = ecc_scalar()

        /// Refuses zero, and numbers from the group's order up.
        init(_ secretKey: SecretBytes) throws {
            Libraries.startNettle()
            nettle_ecc_scalar_init(&value, nettle_get_secp_256r1())
            let number = Number(secretKey)
            guard secretKey.count == secretKeySize, nettle_ecc_scalar_set(&value, &number.value) == 1 else {
                throw CryptoError.invalidKey
            }
        }

        deinit { nettle_ecc_scalar_clear(&value) }
    }

    private final class Point {
        var value: ecc_point = ecc_point()

        init() { nettle_ecc_point_init(&value, nettle_get_secp_256r1()) }

        convenience init(_ encoded: [UInt8]) throws {
            guard encoded.count == publicKeySize, encoded[0] == 4 else { throw CryptoError.invalidKey }
            self.init()
            let (x, y): (Number, Number) = (Number(encoded[1...32]), Number(encoded[33...]))
            guard nettle_ecc_point_set(&value, &x.value, &y.value) == 1 else { throw CryptoError.invalidKey }
        }

        deinit { nettle_ecc_point_clear(&value) }

        /// Returns X followed by Y.
        func coordinates() -> SecretBytes {
            let (x, y): (Number, Number) = (Number(), Number())
            nettle_ecc_point_get(&value, &x.value, &y.value)
            return SecretBytes(count: 2 * secretKeySize) { output in
                nettle_mpz_get_str_256(secretKeySize, output.start, &x.value)
                nettle_mpz_get_str_256(secretKeySize, output.dropFirst(secretKeySize).start, &y.value)
            }
        }
    }
}
