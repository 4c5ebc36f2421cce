import Primitives
import TestSupport
import Testing

@Suite struct WeierstrassCurveTests {
    @Test(arguments: WeierstrassVector.all)
    func matchesKnownAnswers(vector: WeierstrassVector) throws {
        let (curve, publicKey, digest) = (vector.curve, hex(vector.publicKey), digestOfABC(.sha384))
        let key = SecretBytes(counting(curve.fieldSize))
        let peer = SecretBytes(counting(curve.fieldSize + 1))
        #expect(try curve.publicKey(secretKey: key) == publicKey)
        #expect(try curve.publicKey(secretKey: key.dropFirst()) == publicKey)
        #expect(try curve.sharedSecret(secretKey: peer, publicKey: publicKey).array == hex(vector.sharedSecret))
        let (r, s) = try curve.sign(digest: digest, hash: .sha384, secretKey: key)
        #expect(r + s == hex(vector.signature))
        #expect(curve.verify(r: zeros(9) + r, s: s, digest: digest, publicKey: publicKey))
        #expect(!curve.verify(r: r, s: s, digest: digest.flipped(at: 31), publicKey: publicKey))
        #expect(!curve.verify(r: s, s: r, digest: digest, publicKey: publicKey))
    }

    /// RFC 6979, A.2.5.
    @Test func signsAsTheSpecificationDoes() throws {
        let key = secret(hex: "c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721")
        let digest = try Hash(.sha256).update("sample".bytes).digest()
        let (r, s) = try WeierstrassCurve.p256.sign(digest: digest, hash: .sha256, secretKey: key)
        #expect(r == hex("efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716"))
        #expect(s == hex("f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8"))
    }

    @Test(arguments: WeierstrassCurve.allCases)
    func generatedKeysAgreeAndSign(curve: WeierstrassCurve) throws {
        let (ann, bob) = (curve.generateSecretKey(), curve.generateSecretKey())
        let (annPublic, bobPublic) = try (curve.publicKey(secretKey: ann), curve.publicKey(secretKey: bob))
        #expect(
            try curve.sharedSecret(secretKey: ann, publicKey: bobPublic)
                == curve.sharedSecret(secretKey: bob, publicKey: annPublic))
        for (hash, digest) in [
            (Hash.Algorithm.sha3x256, zeros(32)), (.sha512, [0] + allOnes(63)), (.sha3x512, allOnes(64)),
        ] {
            let (r, s) = try curve.sign(digest: digest, hash: hash, secretKey: ann)
            #expect(curve.verify(r: r, s: s, digest: digest, publicKey: annPublic))
            #expect(!curve.verify(r: r, s: s, digest: digest, publicKey: bobPublic))
        }
    }

    /// The 379th multiple of P-256's generator is the first whose X starts with a zero byte.
    @Test func keepsLeadingZeros() throws {
        let point = try WeierstrassCurve.p256.publicKey(secretKey: secret(hex: "017b"))
        #expect(point.count == 65 && point[1] == 0)
        #expect(
            try WeierstrassCurve.p256.sharedSecret(secretKey: secret(hex: "01"), publicKey: point).array
                == Array(point[1...32]))
    }

    @Test(arguments: WeierstrassVector.all)
    func refusesBadPoints(vector: WeierstrassVector) {
        let (curve, good, width) = (vector.curve, hex(vector.publicKey), vector.curve.fieldSize)
        let (r, s) = (Array(hex(vector.signature).prefix(width)), Array(hex(vector.signature).suffix(width)))
        let misshapen: [[UInt8]] = [
            [], [0], [4], good + [0], good.dropLast(), [2] + good[1...width], good.flipped(at: 0),
        ]
        let offCurve: [[UInt8]] = [good.flipped(at: 2 * width), [4] + zeros(2 * width), [4] + allOnes(2 * width)]
        for point in misshapen + offCurve {
            #expect(throws: CryptoError.invalidKey) {
                try curve.sharedSecret(secretKey: secret(hex: "02"), publicKey: point)
            }
            #expect(!curve.verify(r: r, s: s, digest: digestOfABC(.sha384), publicKey: point))
        }
    }

    @Test(arguments: WeierstrassVector.all)
    func refusesScalarsOutOfRange(vector: WeierstrassVector) {
        let (curve, point) = (vector.curve, hex(vector.publicKey))
        for number in [[], zeros(curve.fieldSize), allOnes(curve.fieldSize), allOnes(70_000)] {
            let key = SecretBytes(number)
            #expect(throws: CryptoError.invalidKey) { try curve.publicKey(secretKey: key) }
            #expect(throws: CryptoError.invalidKey) { try curve.sharedSecret(secretKey: key, publicKey: point) }
            #expect(throws: CryptoError.invalidKey) { try curve.sign(digest: zeros(32), hash: .sha256, secretKey: key) }
            #expect(!curve.verify(r: number, s: [1], digest: [], publicKey: point))
            #expect(!curve.verify(r: [1], s: number, digest: [], publicKey: point))
        }
    }

    /// With the generator as the key, r = s = 1 and a digest of n - 1 or 1, verifying adds -G or G to G.
    @Test func survivesSumsAtInfinityAndDoublings() throws {
        let generator = try WeierstrassCurve.p256.publicKey(secretKey: secret(hex: "01"))
        let order = hex("ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551")
        for digest in [order.flipped(at: 31), zeros(31) + [1], order, []] {
            #expect(!WeierstrassCurve.p256.verify(r: [1], s: [1], digest: digest, publicKey: generator))
        }
        #expect(throws: CryptoError.invalidKey) { try WeierstrassCurve.p256.publicKey(secretKey: SecretBytes(order)) }
    }
}
