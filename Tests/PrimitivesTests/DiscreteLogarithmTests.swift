import Primitives
import TestSupport
import Testing

/// One key pair, made with Python's `cryptography`, serves both DSA and ElGamal.
private enum Sample {
    static let p = hex(
        """
        d55ee4671322d7012da9fca87c5e04f7053b918882bffda95cb2877f68a4dc0fb85a99115d0d92367ff2e4d34efc9f1c
        2428ce6a739595de949db33cabd3da77b9a3a9bbb9543281f0d0f8755a659e793246e1f86e49251074584fcd5f06bec2
        792bd12a5a125f284e03ed6f72f086792e325f1f944f46423c708f47e59ce383
        """)
    static let q = hex("e409b2de370fa3acfff2d74e261da2f089ada33f")
    static let g = hex(
        """
        2dcae97b659a9e002fae8c0a212ec7340517f7a255c271fe33f436cb26903ff1de27571b571346d88e95faa58f964ed0
        6ad11f8535ebe8af5d8477d297483380d301a3a5bec3aba84683be84ad6624221fe221e3879f622b337c293ba8710c84
        ffdaf9a8f0fc7d60c5b6a66d939f3a6f1e6285df0ca17efc03bbd4a53cf86f55
        """)
    static let y = hex(
        """
        3bf66329bb040f53fbe437e82f1aa3e55da5bd6d1abde33584874ead95e641b4f8213f4c9ee820401be393f7533d792f
        2189951973ccfe120a8bb96d64ab2cdaaee5d2e9cda46e2098114326da2eb0a2049f98bb2b063228cdbcad308d61ad86
        9409bc17d5c7f48b052b8f93a9ce9db683a536c3fcc505c4c95354a000fe7409
        """)
    static let x = hex("bec847c4c0a03a98ea6493dbff150b93e96cec1d")

    static let badModuli = [[], [0], [1], [3], p.flipped(at: 127), allOnes(1025), allOnes(70_000)]
    static let badElements = [[], [0], [1], p.flipped(at: 127), p, allOnes(70_000)]
}

@Suite struct DSATests {
    /// Signatures over "abc" from Python's `cryptography`. SHA-256 is longer than q.
    @Test(arguments: [
        (Hash.Algorithm.sha1, "0a6fcf193001ab9e08d5097b1339df9125828bee", "1411088d5664119f568f29ec5e2aad826da55c34"),
        (.sha256, "c6e67f45dd8ca5a62b9a51cf1b1710a34dcbc3a6", "70f4353daa9ec6071dddde93151ae9e126298d34"),
    ])
    func verifiesKnownSignatures(hash: Hash.Algorithm, r: String, s: String) throws {
        let (key, digest, r, s) = (try key(), digestOfABC(hash), hex(r), hex(s))
        #expect(key.bitCount == 1024)
        #expect(key.verify(r: r, s: s, digest: digest))
        #expect(key.verify(r: zeros(9) + r, s: [0] + s, digest: digest))
        #expect(!key.verify(r: r, s: s, digest: digest.flipped(at: 19)))
        #expect(!key.verify(r: r.flipped(at: 9), s: s, digest: digest))
        #expect(!key.verify(r: r, s: s.flipped(at: 9), digest: digest))
    }

    @Test func refusesBadKeys() {
        for p in Sample.badModuli { #expect(throws: CryptoError.invalidKey) { try key(p: p) } }
        for q in [[], [0], [1], [2], Sample.q.flipped(at: 19), Sample.q.flipped(at: 5), Sample.p] {
            #expect(throws: CryptoError.invalidKey) { try key(q: q) }
        }
        for element in Sample.badElements {
            #expect(throws: CryptoError.invalidKey) { try key(g: element) }
            #expect(throws: CryptoError.invalidKey) { try key(y: element) }
        }
    }

    @Test(arguments: [[], [0], [1], Sample.q, allOnes(70_000)], [[], zeros(20), Sample.q, allOnes(64)])
    func refusesDegenerateSignatures(value: [UInt8], digest: [UInt8]) throws {
        #expect(try !key().verify(r: value, s: [1], digest: digest))
        #expect(try !key().verify(r: [1], s: value, digest: digest))
    }

    /// q = 2^160 - 1 is a multiple of 3 and 5, and p = q * 2^k + 1.
    @Test(arguments: [64, 1024])
    func survivesAnOrderThatIsNotPrime(count: Int) throws {
        let key = try key(p: allOnes(20) + zeros(count - 21) + [1], q: allOnes(20), g: [2], y: [3])
        for s in [[3], [5], [2], [UInt8](repeating: 0x55, count: 20)] {
            #expect(!key.verify(r: [3], s: s, digest: zeros(20)))
        }
    }

    private func key(p: [UInt8] = Sample.p, q: [UInt8] = Sample.q, g: [UInt8] = Sample.g, y: [UInt8] = Sample.y) throws
        -> DSA.PublicKey
    {
        try DSA.PublicKey(p: p, q: q, g: g, y: y)
    }
}

@Suite struct ElGamalTests {
    /// Computed with Python's `pow`.
    @Test func decryptsAKnownCiphertext() throws {
        let a = hex(
            """
            132e1d9eebfd8d1793d01836a1008e6c59900227ee3426b40255186dcb4f2e3beabd51f860a689ef222fa37484f3911b
            ea86d91d62f42f8060dcccec84640725957c5cb0df71aa9d81c7bc88b33a933d76e84890fc61d6960d728701438d7778
            a8fcb31a753176dabb611657fef355802aad7854fcdae3228e4cea8191a0c12f
            """)
        let b = hex(
            """
            d392562c1307cbc91ca1e0645c975c72e5b299070fbc2c3d9226af6c44c7636174795c2d5ff05986b3cdc1fc48f2d9cd
            f19ea1978ed3240a8e45eab88d673da38e7e106c7ca3bd74c7b6231513ade90bcb45195e4ef3ceaff83e45fc6e3756f2
            869d518e0c28b435bb69c57c670d8dccfc76073898b3ae619d0ca4cb2a981004
            """)
        let encoded = try key().decrypt(a: a, b: [0] + b)
        let (message, isValid) = PKCS1.sessionKey(in: encoded, prefixSize: 1, keySize: 16)
        #expect(encoded.count == 128 && isValid && message.array == [7] + counting(16))
        #expect(
            try !PKCS1.sessionKey(in: key().decrypt(a: a, b: b.flipped(at: 99)), prefixSize: 1, keySize: 16).isValid)
    }

    @Test func refusesBadKeys() {
        for p in Sample.badModuli { #expect(throws: CryptoError.invalidKey) { try key(p: p) } }
        for number in Sample.badElements + [[2]] {
            #expect(throws: CryptoError.invalidKey) { try key(g: number) }
            #expect(throws: CryptoError.invalidKey) { try key(y: number) }
            #expect(throws: CryptoError.invalidKey) { try key(x: number) }
        }
    }

    @Test(arguments: [[], [0], Sample.p, allOnes(70_000)])
    func refusesValuesOutOfRange(value: [UInt8]) {
        #expect(throws: CryptoError.authenticationFailed) { try key().decrypt(a: value, b: [2]) }
        #expect(throws: CryptoError.authenticationFailed) { try key().decrypt(a: [2], b: value) }
    }

    /// 2^512 - 1 is a multiple of 3, 5 and 17, so many blinding factors have no inverse either.
    @Test func survivesAModulusThatIsNotPrime() throws {
        let key = try key(p: allOnes(64), g: [2], y: [8], x: [3])
        #expect(throws: CryptoError.authenticationFailed) { try key.decrypt(a: [3], b: [2]) }
        for _ in 0..<50 { #expect(try key.decrypt(a: [2], b: [3]).count == 64) }
    }

    private func key(p: [UInt8] = Sample.p, g: [UInt8] = Sample.g, y: [UInt8] = Sample.y, x: [UInt8] = Sample.x) throws
        -> ElGamal.SecretKey
    {
        try ElGamal.SecretKey(p: p, g: g, y: y, x: SecretBytes(x))
    }
}
