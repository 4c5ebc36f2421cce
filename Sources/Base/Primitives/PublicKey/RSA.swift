/// RSA with the PKCS #1 v1.5 encodings (RFC 8017). Numbers are big-endian and may have leading zeros.
/// Signatures and ciphertexts come out as long as the modulus.
package enum RSA {
    package struct PublicKey: Sendable {
        /// These limits only bound the work. The policy decides which sizes are strong enough.
        private static let modulusBits: ClosedRange<Int> = 384...16_384
        private static let exponentBits: ClosedRange<Int> = 2...64

        package let bitCount: Int
        fileprivate let n: [UInt8]
        fileprivate let e: [UInt8]
        private let key: GcryptKey

        package init(n: [UInt8], e: [UInt8]) throws {
            let (n, e): (BigNumber, BigNumber) = try (BigNumber(n), BigNumber(e))
            guard Self.modulusBits.contains(n.bitCount), n.isOdd, Self.exponentBits.contains(e.bitCount), e.isOdd
            else { throw CryptoError.invalidKey }
            bitCount = n.bitCount
            self.n = n.bytes()
            self.e = e.bytes()
            key = GcryptKey(public: "rsa", named: "RSA-\(bitCount)", [SExpression("n", n), SExpression("e", e)])
        }

        package func verify(_ signature: [UInt8], digest: [UInt8], hash: Hash.Algorithm) -> Bool {
            guard let s = try? residue(signature), let encoded = try? encode(digest, hash: hash) else { return false }
            return (try? key.verify([SExpression("s", s)], of: encoded)) == true
        }

        /// Throws `CryptoError.invalidKey` if the modulus is too short for the message.
        package func encrypt(_ message: SecretBytes) throws -> [UInt8] {
            let encoded = try BigNumber(PKCS1.encode(message: message, count: n.count))
            return try key.encrypt(encoded).number("a").bytes(width: n.count)
        }

        fileprivate func encode(_ digest: [UInt8], hash: Hash.Algorithm) throws -> BigNumber {
            try BigNumber(PKCS1.encode(digest: digest, hash: hash, count: n.count))
        }

        /// Reads a signature or a ciphertext, which must lie in 1..<n.
        fileprivate func residue(_ bytes: [UInt8]) throws -> BigNumber {
            guard let number = try? BigNumber(bytes), try number.isPositive(below: BigNumber(n)) else {
                throw CryptoError.authenticationFailed
            }
            return number
        }
    }

    package struct SecretKey: Sendable {
        private let publicKey: PublicKey
        private let key: GcryptKey

        /// `u` is the inverse of `p` modulo `q` (RFC 9580, 5.5.5.1). Throws `CryptoError.invalidKey` unless the
        /// numbers belong to `publicKey`.
        package init(publicKey: PublicKey, d: SecretBytes, p: SecretBytes, q: SecretBytes, u: SecretBytes) throws {
            let (n, e): (BigNumber, BigNumber) = try (BigNumber(publicKey.n), BigNumber(publicKey.e))
            let (d, u): (BigNumber, BigNumber) = try (BigNumber(d), BigNumber(u))
            let (p, q): (BigNumber, BigNumber) = try (BigNumber(p), BigNumber(q))
            guard [d, p, q, u].allSatisfy({ $0.isPositive(below: n) }), p * q == n, (u * p % q).isOne,
                [p, q].allSatisfy({ (e * d % $0.predecessor).isOne }),
                // Not every writer puts the smaller factor first, and libgcrypt's results are wrong unless it is.
                let inverse = p < q ? u : q.inverse(modulo: p)
            else { throw CryptoError.invalidKey }
            self.publicKey = publicKey
            let numbers: KeyValuePairs<String, BigNumber> = [
                "n": n, "e": e, "d": d, "p": min(p, q), "q": max(p, q), "u": inverse,
            ]
            key = GcryptKey(secret: "rsa", named: "RSA-\(publicKey.bitCount)", numbers.map { SExpression($0, $1) })
        }

        /// libgcrypt checks the signature before it hands it out, since a faulty one would reveal a factor.
        package func sign(digest: [UInt8], hash: Hash.Algorithm) throws -> [UInt8] {
            try key.sign(.data(publicKey.encode(digest, hash: hash))).number("s").bytes(width: publicKey.n.count)
        }

        /// Returns the encoded message, as long as the modulus, for `PKCS1.sessionKey`. It throws
        /// `CryptoError.authenticationFailed` only for a ciphertext outside 1..<n, which anyone can recognize.
        package func decrypt(_ ciphertext: [UInt8]) throws -> SecretBytes {
            try key.decrypt([SExpression("a", publicKey.residue(ciphertext))]).secret(width: publicKey.n.count)
        }
    }
}
