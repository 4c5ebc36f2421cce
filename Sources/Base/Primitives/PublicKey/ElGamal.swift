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

        /// The encoded message, as long as `p`, for `PKCS1.sessionKey`. Only a ciphertext outside the group, which
        /// anyone can see, throws `CryptoError.authenticationFailed`.
        package func decrypt(a: [UInt8], b: [UInt8]) throws -> SecretBytes {
            let p = try BigNumber(p)
            guard let a = try? BigNumber(a), let b = try? BigNumber(b), a.isPositive(below: p), b.isPositive(below: p),
                a.inverse(modulo: p) != nil
            else { throw CryptoError.authenticationFailed }
            return try key.decrypt([SExpression("a", a), SExpression("b", b)]).secret(width: p.byteCount)
        }
    }
}
