import CGcrypt
import CNettle

/// ECDSA and ECDH on the prime curves (SEC 1). A public key is 04, X and Y, each coordinate `fieldSize` bytes.
/// Other numbers are big-endian and may have leading zeros.
package enum WeierstrassCurve: Sendable, CaseIterable {
    case p256, p384, p521, brainpoolP256, brainpoolP384, brainpoolP512, secp256k1

    /// The length of a coordinate, a shared secret, a generated secret key, and `r` and `s` as they come out.
    package var fieldSize: Int { (bitCount + 7) / 8 }

    package func generateSecretKey() -> SecretBytes {
        let group = CurveGroup(self)
        while true {
            let candidate = SecretBytes(count: fieldSize) { key in
                key.copy(Random.secret(fieldSize))
                key[0] >>= 8 * fieldSize - bitCount
            }
            if (try? group.scalar(candidate)) != nil { return candidate }
        }
    }

    package func publicKey(secretKey: SecretBytes) throws -> [UInt8] {
        let group = CurveGroup(self)
        let (x, y): (BigNumber, BigNumber) = try group.multiply(group.generator, by: group.scalar(secretKey))
        return [4] + x.bytes(width: fieldSize) + y.bytes(width: fieldSize)
    }

    /// Returns the X coordinate of the shared point. Refuses a public key that is not on the curve.
    package func sharedSecret(secretKey: SecretBytes, publicKey: [UInt8]) throws -> SecretBytes {
        try sharedPoint(secretKey: secretKey, publicKey: publicKey).dropFirst().prefix(fieldSize)
    }

    /// Returns the whole shared point, encoded as a public key is.
    package func sharedPoint(secretKey: SecretBytes, publicKey: [UInt8]) throws -> SecretBytes {
        let group = CurveGroup(self)
        let (x, y): (BigNumber, BigNumber) = try group.multiply(group.point(publicKey), by: group.scalar(secretKey))
        return SecretBytes(joining: [[4] as [UInt8], x.secret(width: fieldSize), y.secret(width: fieldSize)])
    }

    /// The nonce is derived from the key and the digest (RFC 6979).
    package func sign(digest: [UInt8], hash: Hash.Algorithm, secretKey: SecretBytes) throws -> (r: [UInt8], s: [UInt8])
    {
        guard hash != .crc24, digest.count == hash.digestSize else { throw CryptoError.invalidKey }
        let d: BigNumber = try CurveGroup(self).scalar(secretKey)
        let key = GcryptKey(secret: "ecdsa", named: "ECDSA", [SExpression("curve", word: name), SExpression("d", d)])
        let hashName: [UInt8] = Array(hash.name.utf8)
        let data: [SExpression] = [SExpression("flags", word: "rfc6979"), SExpression("hash", atoms: hashName, digest)]
        let signature: GcryptKey.Answer = try key.sign(SExpression("data", data))
        return try (signature.number("r").bytes(width: fieldSize), signature.number("s").bytes(width: fieldSize))
    }

    /// A digest longer than the curve's order is cut to its length.
    package func verify(r: [UInt8], s: [UInt8], digest: [UInt8], publicKey: [UInt8]) -> Bool {
        let group = CurveGroup(self)
        guard let r = try? group.scalar(r), let s = try? group.scalar(s), (try? group.point(publicKey)) != nil else {
            return false
        }
        let key = GcryptKey(
            public: "ecdsa", named: "ECDSA", [SExpression("curve", word: name), SExpression("q", atoms: publicKey)])
        let signature: [SExpression] = [SExpression("r", r), SExpression("s", s)]
        return (try? key.verify(signature, of: .leftmost(bitCount, bitsOf: digest))) == true
    }

    /// The number of bits in both the field and the order.
    private var bitCount: Int {
        switch self {
        case .p256, .brainpoolP256, .secp256k1: 256
        case .p384, .brainpoolP384: 384
        case .brainpoolP512: 512
        case .p521: 521
        }
    }

    fileprivate var name: String {
        switch self {
        case .p256: "NIST P-256"
        case .p384: "NIST P-384"
        case .p521: "NIST P-521"
        case .brainpoolP256: "brainpoolP256r1"
        case .brainpoolP384: "brainpoolP384r1"
        case .brainpoolP512: "brainpoolP512r1"
        case .secp256k1: "secp256k1"
        }
    }
}

/// libgcrypt's arithmetic on one curve, for one call on one thread. Every curve here has a prime order, so a point
/// that is on it is in the group.
private final class CurveGroup {
    final class Point {
        let handle: gcry_mpi_point_t?

        init(owning handle: gcry_mpi_point_t?) { self.handle = handle }
        deinit { gcry_mpi_point_release(handle) }
    }

    private let width: Int
    private var context: gcry_ctx_t?

    init(_ curve: WeierstrassCurve) {
        Libraries.startGcrypt()
        width = curve.fieldSize
        let status: gcry_error_t = terminateIfDisabled(curve.name, gcry_mpi_ec_new(&context, nil, curve.name))
        precondition(status == 0, "libgcrypt lacks \(curve.name)")
    }

    deinit { gcry_ctx_release(context) }

    var generator: Point { Point(owning: gcry_mpi_ec_get_point("g", context, 1)) }

    /// Reads a number that must lie in 1..<n.
    func scalar(_ bytes: some ByteString) throws(CryptoError) -> BigNumber {
        let number = try BigNumber(bytes)
        guard number.isPositive(below: parameter("n")) else { throw .invalidKey }
        return number
    }

    /// Reads an uncompressed point that must lie on the curve. The point at infinity has no such encoding.
    func point(_ encoded: [UInt8]) throws(CryptoError) -> Point {
        guard encoded.count == 1 + 2 * width, encoded.first == 4 else { throw .invalidKey }
        let x = try BigNumber(encoded[1...width])
        let y = try BigNumber(encoded.suffix(width))
        let z = try BigNumber([1] as [UInt8])
        guard max(x, y) < parameter("p") else { throw .invalidKey }
        let point = Point(owning: gcry_mpi_point_set(nil, x.handle, y.handle, z.handle))
        guard gcry_mpi_ec_curve_point(point.handle, context) != 0 else { throw .invalidKey }
        return point
    }

    func multiply(_ point: Point, by scalar: BigNumber) throws(CryptoError) -> (x: BigNumber, y: BigNumber) {
        let product = Point(owning: gcry_mpi_point_new(0))
        // libgcrypt takes the same steps for every scalar only if the scalar lies in secure memory.
        gcry_mpi_set_flag(scalar.handle, GCRYMPI_FLAG_SECURE)
        gcry_mpi_ec_mul(product.handle, scalar.handle, point.handle, context)
        let (x, y): (BigNumber, BigNumber) = (BigNumber { _ in }, BigNumber { _ in })
        guard gcry_mpi_ec_get_affine(x.handle, y.handle, product.handle, context) == 0 else { throw .invalidKey }
        return (x, y)
    }

    private func parameter(_ name: String) -> BigNumber { BigNumber(owning: gcry_mpi_ec_get_mpi(name, context, 1)) }
}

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

    private final class Scalar {
        var value: ecc_scalar = ecc_scalar()

        /// Refuses zero, and numbers from the group's order up.
        init(_ secretKey: SecretBytes) throws {
            Libraries.startNettle()
            nettle_ecc_scalar_init(&value, nettle_get_secp_256r1())
            let number = GMPNumber(secretKey)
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
            let (x, y): (GMPNumber, GMPNumber) = (GMPNumber(encoded[1...32]), GMPNumber(encoded[33...]))
            guard nettle_ecc_point_set(&value, &x.value, &y.value) == 1 else { throw CryptoError.invalidKey }
        }

        deinit { nettle_ecc_point_clear(&value) }

        /// Returns X followed by Y.
        func coordinates() -> SecretBytes {
            let (x, y): (GMPNumber, GMPNumber) = (GMPNumber(), GMPNumber())
            nettle_ecc_point_get(&value, &x.value, &y.value)
            return SecretBytes(count: 2 * secretKeySize) { output in
                nettle_mpz_get_str_256(secretKeySize, output.start, &x.value)
                nettle_mpz_get_str_256(secretKeySize, output.dropFirst(secretKeySize).start, &y.value)
            }
        }
    }
}
