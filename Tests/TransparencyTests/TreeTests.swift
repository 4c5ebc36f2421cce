import TestSupport
import Testing
import Transparency

@Suite struct TreeTests {
    let tree = SampleTree(size: 34)
    let stranger = MerkleHash(leaf: "stranger".bytes)

    @Test func rootsFollowTheDefinitionHoweverTheTreeGrew() throws {
        for size in 0...34 {
            #expect(try tree.head(size: size).root.bytes == plainRoot(of: tree.entries[..<size]))
            var growing = try GrowingTree(continuing: tree, size: size)
            #expect(try growing.head == tree.head(size: size))
            for entry in tree.entries[size...] { growing.append(MerkleHash(leaf: entry)) }
            #expect(try growing.head == tree.head(size: 34))
        }
    }

    @Test func anInclusionProofHoldsForItsLeafAndPlaceAlone() throws {
        for size in 1...34 {
            let head = try tree.head(size: size)
            for index in 0..<size {
                let (leaf, path) = (
                    MerkleHash(leaf: tree.entries[index]), try tree.inclusionPath(of: index, size: size)
                )
                #expect((-1...size).filter { head.includes(leaf, at: $0, by: path) } == [index])
                #expect(!head.includes(stranger, at: index, by: path))
                #expect(!spoiled(path).contains { head.includes(leaf, at: index, by: $0) })
            }
        }
    }

    @Test func aConsistencyProofHoldsForItsTwoTreesAlone() throws {
        for size in 1...34 {
            let head = try tree.head(size: size)
            for olderSize in 1...size {
                let (older, path) = (
                    try tree.head(size: olderSize), try tree.consistencyPath(from: olderSize, size: size)
                )
                #expect(head.extends(older, by: path))
                #expect(older.extends(head, by: path) == (olderSize == size))
                #expect(!head.extends(TreeHead(size: olderSize, root: stranger), by: path))
                #expect(!TreeHead(size: size, root: stranger).extends(older, by: path))
                #expect(!spoiled(path).contains { head.extends(older, by: $0) })
            }
            #expect(try !head.extends(tree.head(size: 0), by: []))
        }
    }

    @Test func theLargestSizesDoNotOverflow() {
        let head = TreeHead(size: .max, root: stranger)
        let path = Array(repeating: stranger, count: 63)
        #expect(!head.includes(stranger, at: .max - 1, by: path))
        #expect(!head.extends(TreeHead(size: .max - 1, root: stranger), by: path))
        #expect(throws: ProofError.self) { try TiledTree(head) { _ in nil }.past(size: .max - 1) }
    }

    /// With one hash changed, one too few and one too many.
    private func spoiled(_ path: [MerkleHash]) -> [[MerkleHash]] {
        let changed = path.indices.map { Array(path[..<$0] + [stranger] + path[($0 + 1)...]) }
        return changed + [path + [stranger]] + (path.isEmpty ? [] : [Array(path.dropLast())])
    }
}
