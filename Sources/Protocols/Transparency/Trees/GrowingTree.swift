/// The right edge of a tree: enough to append to it and to know its root (RFC 9162, 2.1.2).
package struct GrowingTree {
    package private(set) var size: Int = 0
    /// One complete subtree for each bit of `size`, the largest first.
    private var edge: [MerkleHash] = []

    package init() {}

    package init(continuing tree: some MerkleTree, size: Int) throws {
        self.size = size
        edge = try (0..<Int.bitWidth).reversed().filter { size >> $0 & 1 == 1 }
            .map { try tree.hash(of: Subtree(height: $0, index: size >> $0 - 1)) }
    }

    package var head: TreeHead {
        let root: MerkleHash = edge.dropLast().reversed()
            .reduce(edge.last ?? .ofEmptyTree) { MerkleHash(left: $1, right: $0) }
        return TreeHead(size: size, root: root)
    }

    /// Returns the subtrees that the leaf completes, from itself upwards.
    @discardableResult
    package mutating func append(_ leaf: MerkleHash) -> [(subtree: Subtree, hash: MerkleHash)] {
        size += 1
        var hash: MerkleHash = leaf
        defer { edge.append(hash) }
        return (0...size.trailingZeroBitCount).map { height in
            if height > 0 { hash = MerkleHash(left: edge.removeLast(), right: hash) }
            return (Subtree(height: height, index: size >> height - 1), hash)
        }
    }
}
