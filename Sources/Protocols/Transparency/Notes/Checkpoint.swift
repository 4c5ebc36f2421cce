/// A signed note that states the size and the root of a log's tree (c2sp.org/tlog-checkpoint). It is only a claim
/// until a `LogPolicy` has checked it.
package struct Checkpoint: Sendable, Equatable {
    package let note: SignedNote
    package let origin: String
    package let head: TreeHead

    package init(_ bytes: [UInt8]) throws(ProofError) {
        note = try SignedNote(bytes)
        guard let lines = note.text[...].lines, lines.count >= 3, !lines.contains(where: \.isEmpty) else {
            throw .malformed(.checkpoint, "it needs an origin, a size and a root, and no empty line")
        }
        guard let size = lines[1].decimal else { throw .malformed(.checkpoint, "its size is no plain number") }
        guard let root = MerkleHash(base64: lines[2]) else {
            throw .malformed(.checkpoint, "its root is no SHA-256 hash in base64")
        }
        origin = lines[0].string
        head = TreeHead(size: size, root: root)
    }

    /// The signer's name is the origin.
    package init(_ head: TreeHead, signedBy signer: NoteSigner) throws {
        try self.init(signer.sign([UInt8](lines: [signer.verifier.name, "\(head.size)", "\(head.root)"])).bytes)
    }
}
