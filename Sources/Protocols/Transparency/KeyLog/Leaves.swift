import Primitives

// A log of keys has two kinds of entry. docs/transparency.md is the specification.

extension VRF.PublicKey {
    /// The leaf of entry 0. Being in the tree, the key is the same for everyone who sees the same log.
    package var leaf: [UInt8] { [UInt8](lines: [VRF.suiteName, bytes.base64]) }

    package init(leaf: [UInt8]) throws(ProofError) {
        guard let bytes = leaf.after(VRF.suiteName + "\n")?.dropLast().decodedBase64, let key = Self(bytes),
            key.leaf == leaf
        else { throw .notAKeyLog }
        self = key
    }
}

extension VRF {
    /// Returns the bytes on which the VRF is evaluated for an address.
    package static func input(for address: String) -> [UInt8] { Array(address.lowercased().utf8) }
}

extension VRF.Evaluation {
    /// The start of every leaf of this address.
    package var leafPrefix: [UInt8] { [UInt8](lines: [output.base64]) }
}

/// What a leaf commits to. Without the salt, whoever has a certificate could find it in the public tiles.
package struct Opening: Sendable, Equatable {
    package static let saltSize: Int = 32

    package let salt: [UInt8]
    package let certificate: [UInt8]

    /// Gives the certificate a fresh salt.
    package init(_ certificate: [UInt8]) {
        salt = Random.bytes(Self.saltSize)
        self.certificate = certificate
    }

    /// Returns nil for a salt of another length, which would let one leaf open in two ways.
    package init?(salt: [UInt8], certificate: [UInt8]) {
        guard salt.count == Self.saltSize else { return nil }
        self.salt = salt
        self.certificate = certificate
    }

    package func leaf(for address: VRF.Evaluation) -> [UInt8] {
        address.leafPrefix + [UInt8](lines: [Hash.Algorithm.sha256.digest(of: salt + certificate).base64])
    }
}
