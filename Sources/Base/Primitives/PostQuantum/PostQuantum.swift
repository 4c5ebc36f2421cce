/// An algorithm that comes from libcrypto. Its raw value is its name in the standard, which OpenSSL uses too.
///
/// Every length is checked before the library sees it: OpenSSL takes an empty seed as a request for a random key.
package protocol PostQuantumScheme: RawRepresentable<String>, Sendable {
    var publicKeySize: Int { get }
    /// The length of a secret key as it is stored.
    var secretKeySize: Int { get }

    func publicKey(secretKey: SecretBytes) throws -> [UInt8]
}

extension PostQuantumScheme {
    /// Whether this machine has the algorithm. Asking opens the library, and using an algorithm that it lacks ends the
    /// program.
    package var isAvailable: Bool { Libcrypto.has(rawValue) }
}

/// ML-KEM (FIPS 203). A secret key is its seed, d followed by z.
package enum MLKEM: String, PostQuantumScheme, CaseIterable {
    case mlKEM768 = "ML-KEM-768"
    case mlKEM1024 = "ML-KEM-1024"

    package static let sharedSecretSize: Int = 32

    package var publicKeySize: Int { self == .mlKEM768 ? 1184 : 1568 }
    package var secretKeySize: Int { 64 }
    package var ciphertextSize: Int { self == .mlKEM768 ? 1088 : 1568 }

    package func publicKey(secretKey: SecretBytes) throws -> [UInt8] {
        try LibcryptoKey(self, seed: secretKey, ofSize: secretKeySize).publicKey()
    }

    /// Refuses a public key with a coefficient that is out of range (FIPS 203, 7.2).
    package func encapsulate(to publicKey: [UInt8]) throws -> (ciphertext: [UInt8], sharedSecret: SecretBytes) {
        try LibcryptoKey(self, publicKey: publicKey).encapsulate(ciphertextSize: ciphertextSize)
    }

    /// A wrong ciphertext of the right length gives an unrelated secret, and no error.
    package func decapsulate(_ ciphertext: [UInt8], secretKey: SecretBytes) throws -> SecretBytes {
        guard ciphertext.count == ciphertextSize else { throw CryptoError.invalidKey }
        return try LibcryptoKey(self, seed: secretKey, ofSize: secretKeySize).decapsulate(ciphertext)
    }
}

/// ML-DSA (FIPS 204) and SLH-DSA (FIPS 205), pure and hedged, with an empty context. An ML-DSA secret key is its seed.
/// An SLH-DSA secret key is its three seeds followed by the root of its tree.
package enum PostQuantumSignatureScheme: String, PostQuantumScheme, CaseIterable {
    case mlDSA65 = "ML-DSA-65"
    case mlDSA87 = "ML-DSA-87"
    case slhDSA128s = "SLH-DSA-SHAKE-128s"
    case slhDSA128f = "SLH-DSA-SHAKE-128f"
    case slhDSA256s = "SLH-DSA-SHAKE-256s"

    package var publicKeySize: Int { sizes.publicKey }
    package var secretKeySize: Int { sizes.secretKey }
    package var signatureSize: Int { sizes.signature }
    package var isHashBased: Bool { self != .mlDSA65 && self != .mlDSA87 }

    private var sizes: (publicKey: Int, secretKey: Int, signature: Int) {
        switch self {
        case .mlDSA65: (1952, 32, 3309)
        case .mlDSA87: (2592, 32, 4627)
        case .slhDSA128s: (32, 64, 7856)
        case .slhDSA128f: (32, 64, 17_088)
        case .slhDSA256s: (64, 128, 29_792)
        }
    }

    /// The root of an SLH-DSA key is computed anew and must be the one that it holds, since anyone can copy that.
    package func publicKey(secretKey: SecretBytes) throws -> [UInt8] {
        let rootSize: Int = isHashBased ? publicKeySize / 2 : 0
        let key = try LibcryptoKey(self, seed: secretKey.dropLast(rootSize), ofSize: secretKeySize - rootSize)
        let publicKey: [UInt8] = try key.publicKey()
        guard secretKey.suffix(rootSize).constantTimeEquals(publicKey.suffix(rootSize)) else {
            throw CryptoError.invalidKey
        }
        return publicKey
    }

    /// Refuses a secret key that is seen not to belong to `publicKey`.
    package func sign(_ message: [UInt8], secretKey: SecretBytes, publicKey: [UInt8]) throws -> [UInt8] {
        let key: LibcryptoKey =
            try isHashBased
            ? LibcryptoKey(self, secretKey: secretKey) : LibcryptoKey(self, seed: secretKey, ofSize: secretKeySize)
        guard try key.publicKey() == publicKey else { throw CryptoError.invalidKey }
        return try key.sign(message, signatureSize: signatureSize)
    }

    package func verify(_ signature: [UInt8], of message: [UInt8], publicKey: [UInt8]) -> Bool {
        guard signature.count == signatureSize, let key = try? LibcryptoKey(self, publicKey: publicKey) else {
            return false
        }
        return key.verify(signature, of: message)
    }
}

/// KMAC256 (NIST SP 800-185), which neither libgcrypt 1.10 nor nettle has.
package enum KMAC256 {
    package static func authenticate(_ message: SecretBytes, key: [UInt8], customization: [UInt8], count: UInt8) throws
        -> SecretBytes
    {
        guard let library = Libcrypto.shared else { UnrecoverableError.missingAlgorithm("KMAC256").terminate() }
        return try SecretBytes(count: Int(count)) { tag in
            var written = 0
            try Libcrypto.run("KMAC256", with: [("custom", .octets, customization), ("size", .number, [count])]) {
                list in
                let result: Libcrypto.Output? = message.withPointer {
                    library.mac(
                        nil, "KMAC-256", nil, nil, list, key, key.count, $0.start, $0.count, tag.start, tag.count,
                        &written)
                }
                return result != nil && written == tag.count
            }
        }
    }
}
