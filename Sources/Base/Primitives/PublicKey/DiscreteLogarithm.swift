/// DSA (FIPS 186-4), for verifying only. Numbers are big-endian and may have leading zeros.
package enum DSA {
    package struct PublicKey: Sendable {
        private static let modulusBits: ClosedRange<Int> = 512...8192
        private static let orderBits: ClosedRange<Int> = 160...512

        /// The number of bits in `p`.
        package let bitCount: Int
        private let p: [UInt8]
        private let q: [UInt8]
        private let g: [UInt8]
        private let y: [UInt8]
        private let key: GcryptKey

        package init(p: [UInt8], q: [UInt8], g: [UInt8], y: [UInt8]) throws {
            let (p, q): (BigNumber, BigNumber) = try (BigNumber(p), BigNumber(q))
            let (g, y): (BigNumber, BigNumber) = try (BigNumber(g), BigNumber(y))
            guard Self.modulusBits.contains(p.bitCount), p.isOdd, Self.orderBits.contains(q.bitCount), q.isOdd,
                (p % q).isOne, g.isNontrivial(modulo: p), y.isNontrivial(modulo: p)
            else { throw CryptoError.invalidKey }
            bitCount = p.bitCount
            (self.p, self.q, self.g, self.y) = (p.bytes(), q.bytes(), g.bytes(), y.bytes())
            key = GcryptKey(
                public: "dsa", named: "DSA",
                [SExpression("p", p), SExpression("q", q), SExpression("g", g), SExpression("y", y)])
        }

        /// Whether `x` is the secret of this key: whether y = g^x modulo p.
        package func belongs(to x: SecretBytes) throws -> Bool {
            let x = try BigNumber(x)
            return try x.isPositive(below: BigNumber(q)) && BigNumber(g).power(x, modulo: BigNumber(p)) == BigNumber(y)
        }

        /// A digest longer than `q` is cut to its length.
        package func verify(r: [UInt8], s: [UInt8], digest: [UInt8]) -> Bool {
            guard let q = try? BigNumber(q), let r = try? BigNumber(r), let s = try? BigNumber(s),
                r.isPositive(below: q), s.isPositive(below: q),
                // Nothing shows that q is prime, and libgcrypt may end the process when s has no inverse.
                s.inverse(modulo: q) != nil
            else { return false }
            let signature: [SExpression] = [SExpression("r", r), SExpression("s", s)]
            return (try? key.verify(signature, of: .leftmost(q.bitCount, bitsOf: digest))) == true
        }
    }
}

/// ElGamal, for decrypting only. Numbers are big-endian and may have leading zeros.
package enum ElGamal {
    package struct SecretKey: Sendable {
        private static let modulusBits: ClosedRange<Int> = 384...8192

        private let p: [UInt8]
        private let key: GcryptKey

        /// Throws `CryptoError.invalidKey` unless y = g^x modulo p.
        package init(p: [UInt8], g: [UInt8], y: [UInt8], x: SecretBytes) throws {
            let (p, g): (BigNumber, BigNumber) = try (BigNumber(p), BigNumber(g))
            let (y, x): (BigNumber, BigNumber) = try (BigNumber(y), BigNumber(x))
            guard Self.modulusBits.contains(p.bitCount), p.isOdd, g.isNontrivial(modulo: p), y.isNontrivial(modulo: p),
                x.isPositive(below: p), g.power(x, modulo: p) == y
            else { throw CryptoError.invalidKey }
            self.p = p.bytes()
            key = GcryptKey(
                secret: "elg", named: "ElGamal",
                [SExpression("p", p), SExpression("g", g), SExpression("y", y), SExpression("x", x)])
        }

        /// Returns the encoded message, as long as `p`, for `PKCS1.sessionKey`. It throws
        /// `CryptoError.authenticationFailed` only for a ciphertext outside the group, which anyone can recognize.
        package func decrypt(a: [UInt8], b: [UInt8]) throws -> SecretBytes {
            let p = try BigNumber(p)
            guard let a = try? BigNumber(a), let b = try? BigNumber(b), a.isPositive(below: p), b.isPositive(below: p),
                a.inverse(modulo: p) != nil
            else { throw CryptoError.authenticationFailed }
            return try key.decrypt([SExpression("a", a), SExpression("b", b)]).secret(width: p.size)
        }
    }
}
