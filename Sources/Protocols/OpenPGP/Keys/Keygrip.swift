import Primitives

extension PublicKey {
    /// The digest of the bare numbers, by which GnuPG's agent knows a key. It is nil for a post-quantum key and for
    /// an unsupported one.
    package var keygrip: [UInt8]? {
        switch material {
        case .rsa(let n, let e): Keygrip.of("rsa", integers: ["n": n, "e": e])
        case .dsa(let p, let q, let g, let y): Keygrip.of("dsa", integers: ["p": p, "q": q, "g": g, "y": y])
        case .elGamal(let p, let g, let y): Keygrip.of("elg", integers: ["p": p, "g": g, "y": y])
        case .ecdsa(_, let point), .edDSA(_, let point), .montgomery(_, let point): curve?.keygrip(of: point)
        case .ecdh(let key): key.curve.keygrip(of: key.point)
        case .compositeKEM, .postQuantumSigning, .kyber, .unsupported: nil
        }
    }
}

extension Curve {
    fileprivate func keygrip(of point: [UInt8]) -> [UInt8]? {
        switch self {
        case .edwards(.ed25519): Keygrip.of(point: [0x40] + point, on: name, flag: "eddsa")
        case .montgomery(.x25519): Keygrip.of(point: [0x40] + point, on: "Curve25519", flag: "djb-tweak")
        default: Keygrip.of(point: point, on: name, flag: nil)
        }
    }
}
