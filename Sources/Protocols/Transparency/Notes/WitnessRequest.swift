/// A log's request for a cosignature (c2sp.org/tlog-witness).
package struct WitnessRequest {
    package static let path: String = "add-checkpoint"
    package static let type: String = "text/plain; charset=utf-8"

    package let body: [UInt8]

    /// `oldSize` is that of the last checkpoint that the witness has cosigned, and must not exceed this one's.
    package init(_ checkpoint: Checkpoint, of tree: some MerkleTree, from oldSize: Int) throws {
        let proof: [MerkleHash] =
            oldSize == 0 ? [] : try tree.consistencyPath(from: oldSize, size: checkpoint.head.size)
        body = [UInt8](lines: ["old \(oldSize)"] + proof.map(\.description) + [""]) + checkpoint.note.bytes
    }

    /// Reads the body with which a witness answers a wrong old size, which is the right one.
    package static func size(inConflict body: [UInt8]) -> Int? {
        guard let lines = body[...].lines, lines.count == 1 else { return nil }
        return lines.first?.decimal
    }
}
