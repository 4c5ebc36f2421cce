/// A curve that a key names by its OID (RFC 9580, 9.2). secp256k1 and the three-octet OIDs come from LibrePGP.
package enum Curve: Sendable, Equatable {
    case weierstrass(WeierstrassCurve)
    case edwards(EdwardsCurve)
    case montgomery(MontgomeryCurve)

    package init?(oid: [UInt8]) {
        // LibrePGP has a second OID for each form of Curve25519.
        let aliases: [[UInt8]: Curve] = [
            [0x2B, 0x65, 0x70]: .edwards(.ed25519), [0x2B, 0x65, 0x6E]: .montgomery(.x25519),
        ]
        guard let curve = Self.all.first(where: { $0.oid == oid }) ?? aliases[oid] else { return nil }
        self = curve
    }

    private static let all: [Curve] =
        [.edwards(.ed25519), .montgomery(.x25519), .edwards(.ed448), .montgomery(.x448)]
        + WeierstrassCurve.allCases.map(Curve.weierstrass)

    package var oid: [UInt8] {
        switch self {
        case .edwards(.ed25519): [0x2B, 0x06, 0x01, 0x04, 0x01, 0xDA, 0x47, 0x0F, 0x01]
        case .montgomery(.x25519): [0x2B, 0x06, 0x01, 0x04, 0x01, 0x97, 0x55, 0x01, 0x05, 0x01]
        case .edwards(.ed448): [0x2B, 0x65, 0x71]
        case .montgomery(.x448): [0x2B, 0x65, 0x6F]
        case .weierstrass(.p256): [0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07]
        case .weierstrass(.p384): [0x2B, 0x81, 0x04, 0x00, 0x22]
        case .weierstrass(.p521): [0x2B, 0x81, 0x04, 0x00, 0x23]
        case .weierstrass(.secp256k1): [0x2B, 0x81, 0x04, 0x00, 0x0A]
        case .weierstrass(.brainpoolP256): [0x2B, 0x24, 0x03, 0x03, 0x02, 0x08, 0x01, 0x01, 0x07]
        case .weierstrass(.brainpoolP384): [0x2B, 0x24, 0x03, 0x03, 0x02, 0x08, 0x01, 0x01, 0x0B]
        case .weierstrass(.brainpoolP512): [0x2B, 0x24, 0x03, 0x03, 0x02, 0x08, 0x01, 0x01, 0x0D]
        }
    }

    package var name: String {
        switch self {
        case .edwards(.ed25519): "Ed25519"
        case .edwards(.ed448): "Ed448"
        case .montgomery(.x25519): "X25519"
        case .montgomery(.x448): "X448"
        case .weierstrass(.p256): "NIST P-256"
        case .weierstrass(.p384): "NIST P-384"
        case .weierstrass(.p521): "NIST P-521"
        case .weierstrass(.brainpoolP256): "brainpoolP256r1"
        case .weierstrass(.brainpoolP384): "brainpoolP384r1"
        case .weierstrass(.brainpoolP512): "brainpoolP512r1"
        case .weierstrass(.secp256k1): "secp256k1"
        }
    }

    /// The size of the curve's field.
    package var bitCount: Int {
        switch self {
        case .weierstrass(let curve): curve == .p521 ? 521 : 8 * curve.fieldSize
        case .edwards(.ed25519), .montgomery(.x25519): 255
        case .edwards(.ed448), .montgomery(.x448): 448
        }
    }
}
