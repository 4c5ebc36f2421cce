/// A tree as a verifier knows it.
package struct TreeHead: Hashable, Sendable {
    package let size: Int
    package let root: MerkleHash

    package init(size: Int, root: MerkleHash) {
        self.size = size
        self.root = root
    }

    /// RFC 9162, 2.1.3.2.
    package func includes(_ leaf: MerkleHash, at index: Int, by path: [MerkleHash]) -> Bool {
        guard index >= 0, index < size else { return false }
        return Self.climb(from: leaf, at: index, last: size - 1, along: path[...])?.whole == root
    }

    /// Whether `older` is the start of this tree (RFC 9162, 2.1.4.2). No proof starts from the empty tree.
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

    /// From the node at `index`, in a row that ends at `last`, to the root of the whole tree, and to that of the tree
    /// which ends with the node. Nil if the path is too short or too long.
    private static func climb(from node: MerkleHash, at index: Int, last: Int, along path: ArraySlice<MerkleHash>)
        -> (prefix: MerkleHash, whole: MerkleHash)?
    {
        var (prefix, whole): (MerkleHash, MerkleHash) = (node, node)
        var (index, last, path): (Int, Int, ArraySlice<MerkleHash>) = (index, last, path)
        while last > 0 {
            if !index.isMultiple(of: 2) {
                guard let sibling = path.popFirst() else { return nil }
                prefix = MerkleHash(left: sibling, right: prefix)
                whole = MerkleHash(left: sibling, right: whole)
            } else if index < last {
                guard let sibling = path.popFirst() else { return nil }
                whole = MerkleHash(left: whole, right: sibling)
            }
            (index, last) = (index / 2, last / 2)
        }
        return path.isEmpty ? (prefix, whole) : nil
    }
}
