/// An ID from one of the RFC's registries. Unknown values are kept, so that they can be named and passed on.
package protocol RegistryID: Hashable, Sendable {
    var id: UInt8 { get }
    init(_ id: UInt8)
}

/// A public key algorithm ID (RFC 9580, 9.1).
package struct PublicKeyAlgorithm: RegistryID, CustomStringConvertible {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let rsa: Self = Self(1)
    package static let rsaEncryptOnly: Self = Self(2)
    package static let rsaSignOnly: Self = Self(3)
    package static let elGamal: Self = Self(16)
    package static let dsa: Self = Self(17)
    package static let ecdh: Self = Self(18)
    package static let ecdsa: Self = Self(19)
    /// Keys of this algorithm are only used to decrypt, since its signatures are broken.
    package static let elGamalEncryptOrSign: Self = Self(20)
    package static let edDSALegacy: Self = Self(22)
    package static let x25519: Self = Self(25)
    package static let x448: Self = Self(26)
    package static let ed25519: Self = Self(27)
    package static let ed448: Self = Self(28)
    /// The one post-quantum algorithm that a version 4 key may use (RFC 9980).
    static let mlKEM768X25519: Self = Self(35)

    var isRSA: Bool { self == .rsa || self == .rsaEncryptOnly || self == .rsaSignOnly }
    /// Whether a session key has only padding and a checksum to guard it, where the curves have a key wrap.
    var usesPKCS1Padding: Bool { isRSA || self == .elGamal || self == .elGamalEncryptOrSign }
    package var canSign: Bool { [.rsa, .rsaSignOnly, .dsa, .ecdsa, .edDSALegacy, .ed25519, .ed448].contains(self) }

    package var canEncrypt: Bool {
        [.rsa, .rsaEncryptOnly, .elGamal, .elGamalEncryptOrSign, .ecdh, .x25519, .x448].contains(self)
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
