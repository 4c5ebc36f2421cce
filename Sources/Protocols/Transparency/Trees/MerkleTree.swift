/// The complete subtree over the 2^`height` leaves that start at `index` × 2^`height`. Its hash never changes.
package struct Subtree: Hashable, Sendable {
    package let height: Int
    package let index: Int
}

/// A tree whose hashes are at hand, from which proofs can be made for any size that it has had.
package protocol MerkleTree {
    func hash(of subtree: Subtree) throws -> MerkleHash
}

extension MerkleTree {
    package func head(size: Int) throws -> TreeHead {
        TreeHead(size: size, root: size == 0 ? .ofEmptyTree : try hash(over: 0..<size))
    }

    /// Returns an inclusion proof (RFC 9162, 2.1.3.1). `index` must be below `size`.
    package func inclusionPath(of index: Int, size: Int) throws -> [MerkleHash] {
        try descend(toward: index, size: size) { $0.count == 1 }.siblings
    }

    /// Returns a consistency proof (RFC 9162, 2.1.4.1). `older` must be from 1 to `size`.
    package func consistencyPath(from older: Int, size: Int) throws -> [MerkleHash] {
        let (end, siblings) = try descend(toward: older - 1, size: size) { $0.upperBound == older }
        return end.lowerBound == 0 ? siblings : try [hash(over: end)] + siblings
    }

    /// Goes down from the root until `isEnd`. The siblings on the way come lowest first.
    private func descend(toward leaf: Int, size: Int, until isEnd: (Range<Int>) -> Bool) throws
        -> (end: Range<Int>, siblings: [MerkleHash])
    {
        precondition((0..<size).contains(leaf))
        var leaves: Range<Int> = 0..<size
        var siblings: [MerkleHash] = []
        while !isEnd(leaves) {
            let (left, right) = leaves.halves
            siblings.append(try hash(over: left.contains(leaf) ? right : left))
            leaves = left.contains(leaf) ? left : right
        }
        return (leaves, siblings.reversed())
    }

    private func hash(over leaves: Range<Int>) throws -> MerkleHash {
        guard leaves.count.nonzeroBitCount > 1 else {
            let height: Int = leaves.count.trailingZeroBitCount
            return try hash(of: Subtree(height: height, index: leaves.lowerBound >> height))
        }
        let (left, right) = leaves.halves
        return try MerkleHash(left: hash(over: left), right: hash(over: right))
    }
}

extension Range<Int> {
    /// The two parts of a range of two or more leaves, split at the largest power of two below their number.
    fileprivate var halves: (left: Range<Int>, right: Range<Int>) {
        let middle: Int = lowerBound + 1 << (Int.bitWidth - 1 - (count - 1).leadingZeroBitCount)
        return (lowerBound..<middle, middle..<upperBound)
    }
}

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
