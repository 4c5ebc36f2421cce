import TestSupport
import Testing
import Transparency

@Suite struct TileTests {
    /// The figures are those of c2sp.org/tlog-tiles.
    @Test func aTreeHasTheTilesThatTheSpecificationCounts() {
        let paths = Tile.all(after: 0, upTo: 70_000).filter { $0.row != .entries }.map(\.path)
        #expect(paths.count == 273 + 4)
        #expect(paths.suffix(5) == ["0/272", "0/273.p/112", "1/000", "1/001.p/17", "2/000.p/1"].map { "tile/" + $0 })
        #expect(Tile.all(after: 255, upTo: 256).map(\.path) == ["tile/entries/000", "tile/0/000", "tile/1/000.p/1"])
        #expect(Tile.all(after: 1_234_067 * 256, upTo: 1_234_068 * 256)[1].path == "tile/0/x001/x234/067")
        #expect(Tile.all(after: 7, upTo: 7).isEmpty)
    }

    @Test(arguments: ["tile/0/000", "tile/63/x001/000.p/255", "tile/entries/x001/x234/067.p/1"])
    func aPathReadsBack(path: String) { #expect(Tile(path: path)?.path == path) }

    @Test(arguments: [
        "", "tile", "tile/0", "tile/0/0", "tile/00/000", "tile/64/000", "tile/-1/000", "tile/0/x000/001",
        "tile/0/001/000",
        "tile/0/000.p", "tile/0/000.p/0", "tile/0/000.p/256", "tile/0/000.p/01", "tile/0/000/", "/tile/0/000",
        "tile//0/000",
        "tile/../000", "tile/0/../../private/000", "other/0/000", "tile/0/x009/x223/x372/x036/x854/x775/807",
        "tile/0/٠٠٠",
    ])
    func noOtherSpellingIsATile(path: String) { #expect(Tile(path: path) == nil) }

    @Test func tilesOnThreeLevelsProveEntriesAndHistory() throws {
        let (tree, size) = (SampleTree(size: 65_900), 65_900)
        let files = try tree.files(through: [300, size])
        let tiled = try TiledTree(tree.head(size: size)) { files[$0.path] }
        #expect(try tiled.past(size: 0).head == tree.head(size: 0))
        for older in [1, 255, 256, 300, 65_536, 65_899, size] {
            #expect(try tiled.past(size: older).head == tree.head(size: older))
            #expect(try tiled.entry(older - 1) == tree.entries[older - 1])
        }
    }

    @Test func aFullTileStandsInForItsPartialOnes() throws {
        let tree = SampleTree(size: 256)
        let files = try tree.files(through: [256])
        var seen: [[UInt8]] = []
        try TiledTree(tree.head(size: 10)) { files[$0.path] }.recompute { seen.append($1) }
        #expect(seen == Array(tree.entries[..<10]))
    }

    @Test func recomputingFindsAChangeInAnyTile() throws {
        let tree = SampleTree(size: 520)
        let (head, files) = (try tree.head(size: 520), try tree.files(through: [520]))
        func recompute(_ files: [String: [UInt8]]) throws {
            try TiledTree(head) { files[$0.path] }.recompute { _, _ in }
        }
        try recompute(files)
        #expect(files.count == 7)
        for (path, contents) in files {
            #expect(throws: ProofError.wrongTiles) {
                try recompute(files.merging([path: contents.flipped(at: contents.count - 1)]) { $1 })
            }
            #expect(throws: ProofError.missingTile(path)) { try recompute(files.filter { $0.key != path }) }
            expectMalformed { try recompute(files.merging([path: contents + [0]]) { $1 }) }
        }
    }

    @Test func theTilesOfAnotherTreeProveNothing() throws {
        let files = try SampleTree(size: 300, changing: 0).files(through: [300])
        let tiled = try TiledTree(SampleTree(size: 300).head(size: 300)) { files[$0.path] }
        #expect(throws: ProofError.wrongTiles) { try tiled.past(size: 64) }
        #expect(throws: ProofError.wrongTiles) { try tiled.recompute { _, _ in } }
        #expect(throws: ProofError.notIncluded(index: 0)) { try tiled.entry(0) }
        #expect(throws: ProofError.notIncluded(index: 300)) { try tiled.entry(300) }
    }
}
