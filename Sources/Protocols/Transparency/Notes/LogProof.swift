/// A checkpoint with the path from one entry to its root (c2sp.org/tlog-proof@v1). The entry itself is not in it.
package struct LogProof: Sendable, Equatable {
    private static let title: String = "c2sp.org/tlog-proof@v1"
    package static let sizeLimit: Int = 2 * SignedNote.sizeLimit

    /// Nothing authenticates it.
    package private(set) var extra: [UInt8]?
    package let index: Int
    package let path: [MerkleHash]
    package let checkpoint: Checkpoint

    package init(index: Int, path: [MerkleHash], checkpoint: Checkpoint) {
        self.index = index
        self.path = path
        self.checkpoint = checkpoint
    }

    package init(_ bytes: [UInt8]) throws(ProofError) {
        guard bytes.count <= Self.sizeLimit else { throw .malformed(.proof, "it is too long") }
        guard bytes.after(Self.title + "\n") != nil else { throw .malformed(.proof, "line 1 is not \(Self.title)") }
        guard let gap = bytes[...].emptyLines.first, var lines = bytes[..<gap].lines?.dropFirst() else {
            throw .malformed(.proof, "it has no checkpoint")
        }
        if let text = lines.first?.after("extra ") {
            guard let data = text.decodedBase64 else { throw .malformed(.proof, "its extra line is not base64") }
            extra = data
            lines.removeFirst()
        }
        guard let number = lines.popFirst()?.after("index ")?.decimal else {
            throw .malformed(.proof, "it has no index in plain digits")
        }
        index = number
        path = lines.compactMap(MerkleHash.init(base64:))
        guard path.count == lines.count else { throw .malformed(.proof, "a line is no SHA-256 hash in base64") }
        checkpoint = try Checkpoint(Array(bytes.dropFirst(gap + 1)))
    }

    package var encoded: [UInt8] {
        var lines: [String] = [Self.title]
        if let extra { lines.append("extra \(extra.base64)") }
        lines.append("index \(index)")
        return [UInt8](lines: lines + path.map(\.description) + [""]) + checkpoint.note.bytes
    }

    /// Returns how many witnesses have cosigned.
    @discardableResult
    package func verify(_ leaf: MerkleHash, under policy: LogPolicy) throws(ProofError) -> Int {
        let cosigners: Int = try policy.check(checkpoint)
        guard checkpoint.head.includes(leaf, at: index, by: path) else { throw .notIncluded(index: index) }
        return cosigners
    }
}
