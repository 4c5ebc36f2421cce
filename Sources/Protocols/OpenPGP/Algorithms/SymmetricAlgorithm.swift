import Primitives

/// A symmetric key algorithm ID (RFC 9580, 9.3).
package struct SymmetricAlgorithm: RegistryID, CustomStringConvertible {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let aes128: Self = Self(7)
    package static let aes192: Self = Self(8)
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
    var isAES: Bool { (7...9).contains(id) }
    /// Whether the cipher has 64-bit blocks, which a reader should warn of.
    package var isOutdated: Bool { entry?.primitive.blockSize == 8 }

    func primitive() throws(OpenPGPError) -> BlockCipher {
        guard let entry else { throw .unsupportedAlgorithm(description) }
        return entry.primitive
    }
}

/// An AEAD algorithm ID (RFC 9580, 9.6).
package struct AEADAlgorithm: RegistryID, CustomStringConvertible {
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
