import Primitives

/// The SHA-256 hash of a leaf or of a subtree (RFC 9162, 2.1.1). It prints in base64.
package struct MerkleHash: Hashable, Sendable, CustomStringConvertible {
    static let count: Int = 32
    static let ofEmptyTree: MerkleHash = MerkleHash(hashing: [])

    package let bytes: [UInt8]

    package init?(_ bytes: [UInt8]) {
        guard bytes.count == Self.count else { return nil }
        self.bytes = bytes
    }

    package init(leaf: [UInt8]) { self.init(hashing: [0] + leaf) }

    /// For a leaf of any length.
    package init(leaf: any Source) throws {
        let hash = try Hash(.sha256).update([UInt8]([0]))
        while let block = try leaf.next() { hash.update(block) }
        bytes = hash.digest()
    }

    init(left: MerkleHash, right: MerkleHash) { self.init(hashing: [1] + left.bytes + right.bytes) }

    init?(base64 line: Line) { self.init(line.decodedBase64 ?? []) }

    private init(hashing message: [UInt8]) { bytes = Hash.Algorithm.sha256.digest(of: message) }

    package var description: String { bytes.base64 }
}
