import Primitives

/// The SHA-256 hash of a leaf or of a subtree (RFC 9162, 2.1.1). It prints in base64.
package struct MerkleHash: Hashable, Sendable, CustomStringConvertible {
    static let size: Int = 32
    static let ofEmptyTree: MerkleHash = MerkleHash(hashing: [])

    package let bytes: [UInt8]

    package init?(_ bytes: [UInt8]) {
        guard bytes.count == Self.size else { return nil }
        self.bytes = bytes
    }

    package init(leaf: [UInt8]) { self.init(hashing: [0] + leaf) }

    /// Hashes a leaf of any length as it is read.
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

/// A tree as a verifier knows it.
package struct TreeHead: Hashable, Sendable {
    package let size: Int
    package let root: MerkleHash

    package init(size: Int, root: MerkleHash) {
        self.size = size
        self.root = root
    }

    /// Verifies an inclusion proof (RFC 9162, 2.1.3.2).
    package func includes(_ leaf: MerkleHash, at index: Int, by path: [MerkleHash]) -> Bool {
        guard index >= 0, index < size else { return false }
        return Self.climb(from: leaf, at: index, last: size - 1, along: path[...])?.whole == root
    }

    /// Verifies that `older` is the start of this tree (RFC 9162, 2.1.4.2). No proof starts from the empty tree.
    package func extends(_ older: TreeHead, by path: [MerkleHash]) -> Bool {
        guard older.size > 0, older.size <= size else { return false }
        guard older.size < size else { return path.isEmpty && older.root == root }
        // The climb starts at the largest complete subtree that ends the older tree, which may be all of it.
        let height: Int = older.size.trailingZeroBitCount
        var hashes: ArraySlice<MerkleHash> = (older.size.nonzeroBitCount == 1 ? [older.root] : []) + path[...]
        guard let start = hashes.popFirst(),
            let roots = Self.climb(
                from: start, at: (older.size - 1) >> height, last: (size - 1) >> height, along: hashes)
        else { return false }
        return roots.prefix == older.root && roots.whole == root
    }

    /// Hashes upwards from the node at `index`, in a row that ends at `last`. Returns the root of the tree that ends with
    /// the node and that of the whole tree, or nil if the path is too short or too long.
    private static func climb(from node: MerkleHash, at index: Int, last: Int, along path: ArraySlice<MerkleHash>)
        -> (prefix: MerkleHash, whole: MerkleHash)?
    {
        var prefix: MerkleHash = node
        var whole: MerkleHash = node
        var (index, last, path) = (index, last, path)
        while last > 0 {
            if !index.isMultiple(of: 2) {
                guard let sibling = path.popFirst() else { return nil }
                prefix = MerkleHash(left: sibling, right: prefix)
                whole = MerkleHash(left: sibling, right: whole)
            } else if index < last {
                guard let sibling = path.popFirst() else { return nil }
                whole = MerkleHash(left: whole, right: sibling)
            }
            index /= 2
            last /= 2
        }
        return path.isEmpty ? (prefix, whole) : nil
    }
}
