import Primitives

/// The kind of key in a slot, as its algorithm attributes state it (4.4.3.7).
package enum CardAlgorithm: Equatable, Sendable, CustomStringConvertible {
    case rsa(bitCount: Int)
    case ed25519
    case x25519
    case ecdsa(WeierstrassCurve)
    case ecdh(WeierstrassCurve)

    private static let curves: [CardAlgorithm] =
        [.ed25519, .x25519] + WeierstrassCurve.allCases.flatMap { [.ecdsa($0), .ecdh($0)] }

    init?(attributes: [UInt8]) {
        if attributes.count >= 5, attributes[0] == 1 {
            self = .rsa(bitCount: attributes[1...2].number)
            return
        }
        // One byte for the import format may follow the curve.
        let stated: [[UInt8]] = [attributes, attributes.dropLast()]
        guard let curve = Self.curves.first(where: { stated.contains($0.attributes) }) else { return nil }
        self = curve
    }

    /// The attributes with each import format, the plainest first. A card may take only one of them.
    var attributeChoices: [[UInt8]] {
        guard case .rsa = self else { return [attributes, attributes + [0xFF]] }
        return (0...3).map { attributes + [$0] }
    }

    /// The length in bytes of the modulus, or of a coordinate.
    var size: Int {
        switch self {
        case .rsa(let bitCount): (bitCount + 7) / 8
        case .ed25519, .x25519: 32
        case .ecdsa(let curve), .ecdh(let curve): curve.fieldSize
        }
    }

    var isRSA: Bool { if case .rsa = self { true } else { false } }

    /// Returns a point in the form of `CardPublicKey`, or nil if its length or its prefix does not fit the curve.
    func normalized(point: [UInt8]) -> [UInt8]? {
        switch self {
        case .rsa: nil
        case .ed25519, .x25519: point.count == size || point.dropLast(size) == [0x40] ? point.suffix(size) : nil
        case .ecdsa, .ecdh: point.dropLast(2 * size) == [0x04] ? point : nil
        }
    }

    package var description: String {
        switch self {
        case .rsa(let bitCount): "RSA-\(bitCount)"
        case .ed25519: "Ed25519"
        case .x25519: "X25519"
        case .ecdsa(let curve): "ECDSA \(Curve.weierstrass(curve).name)"
        case .ecdh(let curve): "ECDH \(Curve.weierstrass(curve).name)"
        }
    }

    /// The attributes without the import format.
    private var attributes: [UInt8] {
        switch self {
        case .rsa(let bitCount): [0x01] + UInt16(clamping: bitCount).bigEndianBytes(2) + [0x00, 0x20]
        case .ed25519: [0x16] + Curve.edwards(.ed25519).oid
        case .x25519: [0x12] + Curve.montgomery(.x25519).oid
        case .ecdsa(let curve): [0x13] + Curve.weierstrass(curve).oid
        case .ecdh(let curve): [0x12] + Curve.weierstrass(curve).oid
        }
    }
}
