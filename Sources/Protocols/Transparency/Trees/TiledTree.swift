/// A signed tree, read from tiles that anyone may have changed. What its own methods return has been checked against
/// the head.
package final class TiledTree {
    /// The size of the cache, which is more tiles than any one proof needs.
    private static let mostCached: Int = 32

    private let head: TreeHead
    private let load: (Tile) throws -> [UInt8]?
    private var cache: [Tile: [[UInt8]]] = [:]

    /// `load` returns nil for a tile that is not there.
    package init(_ head: TreeHead, load: @escaping (Tile) throws -> [UInt8]?) {
        self.head = head
        self.load = load
    }

    package func entry(_ index: Int) throws -> [UInt8] {
        guard (0..<head.size).contains(index) else { throw ProofError.notIncluded(index: index) }
        let entry: [UInt8] = try item(index, of: .entries)
        let path: [MerkleHash] = try UncheckedTree(tiles: self).inclusionPath(of: index, size: head.size)
        guard head.includes(MerkleHash(leaf: entry), at: index, by: path) else {
            throw ProofError.notIncluded(index: index)
        }
        return entry
    }

    /// Returns the head that this tree had at `size`, with the consistency proof. If the log once signed another head of
    /// that size, the fault is the log's and not that of whoever served the tiles.
    package func past(size: Int) throws -> (head: TreeHead, path: [MerkleHash]) {
        guard size < head.size else { return (head, []) }
        let older: TreeHead = try UncheckedTree(tiles: self).head(size: size)
        guard size > 0 else { return (older, []) }
        let path: [MerkleHash] = try UncheckedTree(tiles: self).consistencyPath(from: size, size: head.size)
        guard head.extends(older, by: path) else { throw ProofError.wrongTiles }
        return (older, path)
    }

    /// Hashes every entry, and compares each tile and the root. What `visit` has seen is proved only on return.
    package func recompute(visit: (_ index: Int, _ entry: [UInt8]) -> Void) throws {
        var tree = GrowingTree()
        for index in 0..<head.size {
            let entry: [UInt8] = try item(index, of: .entries)
            for (subtree, hash) in tree.append(MerkleHash(leaf: entry))
            where subtree.height.isMultiple(of: Tile.height) {
                guard try UncheckedTree(tiles: self).hash(of: subtree) == hash else { throw ProofError.wrongTiles }
            }
            visit(index, entry)
        }
        guard tree.head == head else { throw ProofError.wrongTiles }
    }

    /// Falls back on the full tile, because a log may drop a partial tile once the full one is there.
    fileprivate func item(_ number: Int, of row: Tile.Row) throws -> [UInt8] {
        let tile = Tile(row, holding: number, size: head.size)
        if let items = cache[tile] { return items[number % Tile.fullWidth] }
        for candidate in tile.isFull ? [tile] : [tile, tile.full] {
            guard let items = try load(candidate).map(candidate.split) else { continue }
            if cache.count == Self.mostCached { cache = [:] }
            cache[tile] = items
            return items[number % Tile.fullWidth]
        }
        throw ProofError.missingTile(tile.path)
    }
}

/// The hashes as the tiles have them, before any check against the head.
private struct UncheckedTree: MerkleTree {
    let tiles: TiledTree

    func hash(of subtree: Subtree) throws -> MerkleHash {
        guard subtree.height.isMultiple(of: Tile.height) else {
            return try MerkleHash(
                left: hash(of: Subtree(height: subtree.height - 1, index: 2 * subtree.index)),
                right: hash(of: Subtree(height: subtree.height - 1, index: 2 * subtree.index + 1)))
        }
        let row: Tile.Row = .hashes(level: subtree.height / Tile.height)
        guard let hash = MerkleHash(try tiles.item(subtree.index, of: row)) else { throw ProofError.wrongTiles }
        return hash
    }
}
