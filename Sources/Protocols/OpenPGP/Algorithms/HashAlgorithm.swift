import Primitives

/// A hash algorithm ID (RFC 9580, 9.5).
package struct HashAlgorithm: RegistryID, CustomStringConvertible {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let md5: Self = Self(1)
    package static let sha1: Self = Self(2)
    package static let ripemd160: Self = Self(3)
    package static let sha256: Self = Self(8)
    package static let sha384: Self = Self(9)
    package static let sha512: Self = Self(10)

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

    func primitive() throws(OpenPGPError) -> Hash.Algorithm {
        guard let entry else { throw .unsupportedAlgorithm(description) }
        return entry.primitive
    }

    func start() throws -> Hash { try Hash(primitive()) }
}
