import Primitives

/// A curve that a key names by its OID (RFC 9580, 9.2). secp256k1 and the three-octet OIDs come from LibrePGP.
enum Curve: Sendable, Equatable {
    case weierstrass(WeierstrassCurve)
    case edwards(EdwardsCurve)
    case montgomery(MontgomeryCurve)

    static let ed25519LegacyOID: [UInt8] = [0x2B, 0x06, 0x01, 0x04, 0x01, 0xDA, 0x47, 0x0F, 0x01]
    static let curve25519LegacyOID: [UInt8] = [0x2B, 0x06, 0x01, 0x04, 0x01, 0x97, 0x55, 0x01, 0x05, 0x01]

    init?(oid: [UInt8]) {
        let brainpool: [UInt8] = [0x2B, 0x24, 0x03, 0x03, 0x02, 0x08, 0x01, 0x01]
        switch oid {
        case Self.ed25519LegacyOID, [0x2B, 0x65, 0x70]: self = .edwards(.ed25519)
        case Self.curve25519LegacyOID, [0x2B, 0x65, 0x6E]: self = .montgomery(.x25519)
        case [0x2B, 0x65, 0x71]: self = .edwards(.ed448)
        case [0x2B, 0x65, 0x6F]: self = .montgomery(.x448)
        case [0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07]: self = .weierstrass(.p256)
        case [0x2B, 0x81, 0x04, 0x00, 0x22]: self = .weierstrass(.p384)
        case [0x2B, 0x81, 0x04, 0x00, 0x23]: self = .weierstrass(.p521)
        case [0x2B, 0x81, 0x04, 0x00, 0x0A]: self = .weierstrass(.secp256k1)
        case brainpool + [0x07]: self = .weierstrass(.brainpoolP256)
        case brainpool + [0x0B]: self = .weierstrass(.brainpoolP384)
        case brainpool + [0x0D]: self = .weierstrass(.brainpoolP512)
        default: return nil
        }
    }

    var name: String {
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
        case .edwards(.ed448), .montgomery(.x448): (8 * point.count).bigEndianBytes(2) + point
        }
    }
}
