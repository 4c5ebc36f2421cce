import Primitives
import TestSupport
import Testing

@Suite struct MontgomeryCurveTests {
    /// RFC 7748, 5.2: the first step of the iterated test, where the scalar and the point are both the base point.
    @Test(arguments: [
        (MontgomeryCurve.x25519, UInt8(9), "422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079"),
        (
            .x448, 5,
            """
            3f482c8a9f19b01e6c46ee9711d9dc14fd4bf67af30765c2ae2b846a4d23a8cd
            0db897086239492caf350b51f833868b9bc2b3bca9cf4113
            """
        ),
    ])
    func matchesTheSpecification(curve: MontgomeryCurve, base: UInt8, product: String) throws {
        let point = [base] + zeros(curve.keySize - 1)
        #expect(try curve.publicKey(secretKey: SecretBytes(point)) == hex(product))
        #expect(try curve.sharedSecret(secretKey: SecretBytes(point), publicKey: point).array == hex(product))
    }

    @Test(arguments: MontgomeryCurve.allCases)
    func bothSidesAgree(curve: MontgomeryCurve) throws {
        let (ann, bob) = (curve.generateSecretKey(), curve.generateSecretKey())
        let shared = try curve.sharedSecret(secretKey: ann, publicKey: curve.publicKey(secretKey: bob))
        #expect(try curve.sharedSecret(secretKey: bob, publicKey: curve.publicKey(secretKey: ann)) == shared)
        #expect(ann != bob)
    }

    @Test func generatesClampedKeys() {
        for _ in 0..<20 {
            let (short, long) = (
                MontgomeryCurve.x25519.generateSecretKey().array, MontgomeryCurve.x448.generateSecretKey().array
            )
            #expect(short[0] & 7 == 0 && short[31] >> 6 == 1)
            #expect(long[0] & 3 == 0 && long[55] >> 7 == 1)
        }
    }

    /// u = 0, 1, p - 1, p and p + 1.
    @Test(arguments: [
        (MontgomeryCurve.x25519, ["00", "01"] + ["ec", "ed", "ee"].map { $0 + allOnes(30).hex + "7f" }),
        (
            .x448,
            ["00", "01", zeros(28).hex + allOnes(28).hex]
                + ["fe", "ff"].map { "\($0)\(allOnes(27).hex)fe\(allOnes(27).hex)" }
        ),
    ])
    func refusesPointsOfSmallOrder(curve: MontgomeryCurve, points: [String]) {
        for point in points.map(hex) {
            #expect(throws: CryptoError.invalidKey) {
                try curve.sharedSecret(
                    secretKey: curve.generateSecretKey(), publicKey: point + zeros(curve.keySize - point.count))
            }
        }
    }

    @Test(arguments: MontgomeryCurve.allCases)
    func refusesWrongLengths(curve: MontgomeryCurve) {
        let key = curve.generateSecretKey()
        #expect(throws: CryptoError.invalidKey) { try curve.publicKey(secretKey: key.dropFirst()) }
        #expect(throws: CryptoError.invalidKey) { try curve.sharedSecret(secretKey: key, publicKey: [9]) }
    }
}
