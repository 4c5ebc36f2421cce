import Primitives

/// An ID from one of the RFC's registries. Unknown values are kept, so that they can be named and passed on.
protocol RegistryID: Hashable, Sendable, CustomStringConvertible {
    var id: UInt8 { get }
    init(_ id: UInt8)
}

/// A public key algorithm ID (RFC 9580, 9.1).
package struct PublicKeyAlgorithm: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    static let rsa: Self = Self(1)
    static let rsaEncryptOnly: Self = Self(2)
    static let rsaSignOnly: Self = Self(3)
    package static let elGamal: Self = Self(16)
    static let dsa: Self = Self(17)
    package static let ecdh: Self = Self(18)
    package static let ecdsa: Self = Self(19)
    /// Keys of this algorithm are only used to decrypt, since its signatures are broken.
    static let elGamalEncryptOrSign: Self = Self(20)
    package static let edDSALegacy: Self = Self(22)
    package static let x25519: Self = Self(25)
    package static let x448: Self = Self(26)
    package static let ed25519: Self = Self(27)
    package static let ed448: Self = Self(28)
    static let mlKEM768X25519: Self = Self(35)
    static let mlKEM1024X448: Self = Self(36)
    /// LibrePGP's composite of ML-KEM and a curve.
    package static let kyber: Self = Self(8)

    /// The post-quantum part of one of RFC 9980's signature algorithms.
    var signatureScheme: PostQuantumSignatureScheme? {
        (30...34).contains(id) ? .allCases.first { $0.algorithm == self } : nil
    }

    /// The post-quantum part of one of RFC 9980's encryption algorithms.
    var kem: MLKEM? { self == .mlKEM768X25519 ? .mlKEM768 : self == .mlKEM1024X448 ? .mlKEM1024 : nil }

    /// Whether the algorithm is meant to withstand a quantum computer.
    package var isPostQuantum: Bool { signatureScheme != nil || kem != nil || self == .kyber }

    /// RFC 9980, 3.5 confines its algorithms to version 6, but for one. Kyber takes in a version 5 fingerprint.
    package func isAllowed(inVersion version: UInt8) -> Bool {
        if self == .kyber { return version == 5 }
        return !isPostQuantum || version == 6 || (self == .mlKEM768X25519 && version == 4)
    }

    /// Why this machine cannot use a supported algorithm, or nil if it can. Asking about a post-quantum one opens its
    /// library.
    package var unavailability: OpenPGPError? {
        let scheme: (any PostQuantumScheme)? = self == .kyber ? MLKEM.mlKEM768 : signatureScheme ?? kem
        return scheme?.isAvailable == false ? .unavailableAlgorithm(description) : nil
    }

    var isRSA: Bool { self == .rsa || self == .rsaEncryptOnly || self == .rsaSignOnly }
    /// Whether a session key has only padding and a checksum to guard it, where the curves have a key wrap.
    var usesPKCS1Padding: Bool { isRSA || self == .elGamal || self == .elGamalEncryptOrSign }

    package var canSign: Bool {
        [.rsa, .rsaSignOnly, .dsa, .ecdsa, .edDSALegacy, .ed25519, .ed448].contains(self) || signatureScheme != nil
    }

    package var canEncrypt: Bool {
        [.rsa, .rsaEncryptOnly, .elGamal, .elGamalEncryptOrSign, .ecdh, .x25519, .x448, .kyber].contains(self)
            || kem != nil
    }

    package var isSupported: Bool { canSign || canEncrypt }

    package var description: String {
        switch id {
        case 1, 2, 3: "RSA"
        case 8: "Kyber (LibrePGP)"
        case 16, 20: "ElGamal"
        case 17: "DSA"
        case 18: "ECDH"
        case 19: "ECDSA"
        case 22: "EdDSALegacy"
        case 25: "X25519"
        case 26: "X448"
        case 27: "Ed25519"
        case 28: "Ed448"
        case 30: "ML-DSA-65+Ed25519"
        case 31: "ML-DSA-87+Ed448"
        case 32: "SLH-DSA-SHAKE-128s"
        case 33: "SLH-DSA-SHAKE-128f"
        case 34: "SLH-DSA-SHAKE-256s"
        case 35: "ML-KEM-768+X25519"
        case 36: "ML-KEM-1024+X448"
        default: "public-key algorithm \(id)"
        }
    }
}

/// A symmetric key algorithm ID (RFC 9580, 9.3).
package struct SymmetricAlgorithm: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let aes128: Self = Self(7)
    static let aes192: Self = Self(8)
    package static let aes256: Self = Self(9)

    private var entry: (primitive: BlockCipher, name: String)? {
        switch id {
        case 1: (.idea, "IDEA")
        case 2: (.tripleDES, "TripleDES")
        case 3: (.cast5, "CAST5")
        case 4: (.blowfish, "Blowfish")
        case 7: (.aes128, "AES-128")
        case 8: (.aes192, "AES-192")
        case 9: (.aes256, "AES-256")
        case 10: (.twofish, "Twofish")
        case 11: (.camellia128, "Camellia-128")
        case 12: (.camellia192, "Camellia-192")
        case 13: (.camellia256, "Camellia-256")
        default: nil
        }
    }

    package var description: String { entry?.name ?? "cipher \(id)" }

    var keySize: Int? { entry?.primitive.keySize }
    package var isAES: Bool { (7...9).contains(id) }
    /// Whether the cipher has 64-bit blocks, which a reader should warn of.
    package var isOutdated: Bool { entry?.primitive.blockSize == 8 }
    var isCurrent: Bool { entry != nil && !isOutdated }

    func primitive() throws(OpenPGPError) -> BlockCipher {
        guard let entry else { throw .unsupportedAlgorithm(description) }
        return entry.primitive
    }
}

/// An AEAD algorithm ID (RFC 9580, 9.6).
package struct AEADAlgorithm: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let eax: Self = Self(1)
    package static let ocb: Self = Self(2)
    package static let gcm: Self = Self(3)

    private var entry: (primitive: AEAD.Mode, name: String)? {
        switch self {
        case .eax: (.eax, "EAX")
        case .ocb: (.ocb, "OCB")
        case .gcm: (.gcm, "GCM")
        default: nil
        }
    }

    package var description: String { entry?.name ?? "AEAD algorithm \(id)" }

    var isSupported: Bool { entry != nil }

    func primitive() throws(OpenPGPError) -> AEAD.Mode {
        guard let entry else { throw .unsupportedAlgorithm(description) }
        return entry.primitive
    }
}

/// A cipher, and the AEAD mode that it runs in (RFC 9580, 5.2.3.15).
package struct Ciphersuite: Hashable, Sendable, CustomStringConvertible {
    package let cipher: SymmetricAlgorithm
    package let mode: AEADAlgorithm

    package init(_ cipher: SymmetricAlgorithm, _ mode: AEADAlgorithm) {
        self.cipher = cipher
        self.mode = mode
    }

    init(from cursor: inout Cursor) throws {
        self.init(SymmetricAlgorithm(try cursor.byte()), AEADAlgorithm(try cursor.byte()))
    }

    package var description: String { "\(cipher) \(mode)" }

    var bytes: [UInt8] { [cipher.id, mode.id] }

    func nonceSize() throws -> Int { try mode.primitive().nonceSize }

    func keyed(_ key: SecretBytes) throws -> AEAD {
        guard !cipher.isOutdated else { throw OpenPGPError.unsupportedAlgorithm(description) }
        return try AEAD(cipher.primitive(), mode.primitive(), key: key)
    }
}

/// A hash algorithm ID (RFC 9580, 9.5).
package struct HashAlgorithm: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    static let md5: Self = Self(1)
    static let sha1: Self = Self(2)
    static let ripemd160: Self = Self(3)
    package static let sha256: Self = Self(8)
    static let sha384: Self = Self(9)
    package static let sha512: Self = Self(10)
    /// The hash of a new signature, unless another is asked for. It is long enough for every curve.
    package static let forSigning: Self = .sha512

    private var entry: (primitive: Hash.Algorithm, name: String, saltSize: Int?)? {
        switch id {
        case 1: (.md5, "MD5", nil)
        case 2: (.sha1, "SHA-1", nil)
        case 3: (.ripemd160, "RIPEMD-160", nil)
        case 8: (.sha256, "SHA-256", 16)
        case 9: (.sha384, "SHA-384", 24)
        case 10: (.sha512, "SHA-512", 32)
        case 11: (.sha224, "SHA-224", 16)
        case 12: (.sha3x256, "SHA3-256", 16)
        case 14: (.sha3x512, "SHA3-512", 32)
        default: nil
        }
    }

    package var description: String { entry?.name ?? "hash algorithm \(id)" }

    /// The RFC's "text name", for the `Hash` armor header.
    package var textName: String {
        description.hasPrefix("SHA3") ? description : description.filter { $0 != "-" }
    }

    /// The size of a version 6 signature's salt, or nil if such a signature may not use this hash.
    var saltSize: Int? { entry?.saltSize }
    var isSupported: Bool { entry != nil }
    package var isWeak: Bool { self == .md5 || self == .sha1 || self == .ripemd160 }

    package func primitive() throws(OpenPGPError) -> Hash.Algorithm {
        guard let entry else { throw .unsupportedAlgorithm(description) }
        return entry.primitive
    }

    package func start() throws -> Hash { try Hash(primitive()) }
}

extension Curve {
    /// Converts the contents of an MPI to a point as the primitives take it (RFC 9580, 11.2). LibrePGP gives the points
    /// of its own OIDs no prefix, so their leading zeros may be gone.
    func nativePoint(_ mpi: [UInt8]) -> [UInt8] {
        let width: Int
        switch self {
        case .weierstrass: return mpi
        case .edwards(let curve): width = curve.keySize
        case .montgomery(let curve): width = curve.keySize
        }
        if mpi.count == width + 1, mpi.first == 0x40 { return Array(mpi.dropFirst()) }
        return mpi.leftPadded(to: width)
    }

    /// Encodes a native point as an MPI.
    func encodedPoint(_ point: [UInt8]) -> [UInt8] {
        switch self {
        case .weierstrass: MPI.encode(point)
        case .edwards(.ed25519), .montgomery(.x25519): MPI.encode([0x40] + point)
        case .edwards(.ed448), .montgomery(.x448): MPI.header(ofOctetString: point) + point
        }
    }
}
