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

    /// RFC 9162, 2.1.3.1. `index` is below `size`.
    package func inclusionPath(of index: Int, size: Int) throws -> [MerkleHash] {
        try descend(toward: index, size: size) { $0.count == 1 }.siblings
    }

    /// RFC 9162, 2.1.4.1. `older` is from 1 to `size`.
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
    /// Two or more leaves, split after the largest power of two that leaves some over.
    fileprivate var halves: (left: Range<Int>, right: Range<Int>) {
        let middle: Int = lowerBound + 1 << (Int.bitWidth - 1 - (count - 1).leadingZeroBitCount)
        return (lowerBound..<middle, middle..<upperBound)
    }
}
