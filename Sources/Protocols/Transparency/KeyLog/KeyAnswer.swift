import Primitives

/// What a log says that it holds for one address.
package struct KeyAnswer: Sendable, Equatable {
    package struct Entry: Sendable, Equatable {
        package let index: Int
        package let opening: Opening
        package let path: [MerkleHash]

        package init(index: Int, opening: Opening, path: [MerkleHash]) {
            self.index = index
            self.opening = opening
            self.path = path
        }
    }

    /// The most certificates that one address may have. Each may be followed by a withdrawal.
    package static let mostEntries: Int = 1000
    /// The most bytes that the certificates of one address may have together.
    package static let certificateLimit: Int = 16 << 20
    package static let sizeLimit: Int = 64 << 20

    package let address: VRF.Evaluation
    package let checkpoint: Checkpoint
    /// The entries, the oldest first. Nothing proves that the list is complete.
    package let entries: [Entry]

    package init(address: VRF.Evaluation, checkpoint: Checkpoint, entries: [Entry]) {
        self.address = address
        self.checkpoint = checkpoint
        self.entries = entries
    }

    package init(_ bytes: [UInt8], json: any JSONCoder) throws(ProofError) {
        guard let body = try? json.decode(AnswerBody.self, from: bytes) else {
            throw .malformed(.answer, "it is not JSON with a list of keys")
        }
        try self.init(body)
    }

    /// Reads the reply to a request for several addresses.
    package static func batch(_ bytes: [UInt8], json: any JSONCoder) throws(ProofError) -> [KeyAnswer] {
        guard let body = try? json.decode(BatchBody.self, from: bytes) else {
            throw .malformed(.answer, "it is not JSON with a list of answers")
        }
        return try body.answers.map(KeyAnswer.init)
    }

    private init(_ body: AnswerBody) throws(ProofError) {
        func text(_ member: String?, _ name: String) throws(ProofError) -> [UInt8] {
            guard let member else { throw .malformed(.answer, "it has no \(name)") }
            return Array(member.utf8)
        }
        func base64(_ member: String?, _ name: String) throws(ProofError) -> [UInt8] {
            guard let bytes = try text(member, name).decodedBase64 else {
                throw .malformed(.answer, "its \(name) is not base64")
            }
            return bytes
        }

        // Nothing signs which list an entry is in, so only the entries themselves say what is withdrawn.
        let keys: [AnswerBody.Key] = body.keys + (body.withdrawn ?? [])
        guard body.keys.count <= Self.mostEntries, keys.count <= 2 * Self.mostEntries else {
            throw .malformed(.answer, "it has too many keys")
        }
        address = try VRF.Evaluation(output: base64(body.vrfHash, "vrfHash"), proof: base64(body.vrfProof, "vrfProof"))
        checkpoint = try Checkpoint(text(body.checkpoint, "checkpoint"))
        var entries: [Entry] = []
        for key in keys {
            let proof = try LogProof(text(key.proof, "proof"))
            let salt: [UInt8] = try base64(key.salt, "salt")
            guard let opening = try Opening(salt: salt, content: base64(key.publicKey, "publicKey")) else {
                throw .malformed(.answer, "a salt is not \(Opening.saltSize) bytes long")
            }
            guard proof.checkpoint == checkpoint else { throw .malformed(.answer, "its checkpoints differ") }
            let previous: Int = entries.count == body.keys.count ? 0 : entries.last?.index ?? 0
            guard proof.index > previous else { throw .malformed(.answer, "its keys are out of order") }
            entries.append(Entry(index: proof.index, opening: opening, path: proof.path))
        }
        guard Set(entries.map(\.index)).count == entries.count else { throw .malformed(.answer, "it repeats a key") }
        self.entries = entries.sorted { $0.index < $1.index }
    }

    /// Throws unless the checkpoint is the log's, and each entry is in its tree under `asked`.
    package func verify(for asked: String, vrfKey: VRF.PublicKey, under policy: LogPolicy) throws(ProofError) {
        try policy.check(checkpoint)
        guard vrfKey.verifies(address, of: VRF.input(for: asked)) else { throw .wrongAddress }
        for entry in entries {
            let leaf = MerkleHash(leaf: entry.opening.leaf(for: address))
            guard checkpoint.head.includes(leaf, at: entry.index, by: entry.path) else {
                throw .notIncluded(index: entry.index)
            }
        }
    }
}

/// An answer's JSON. The strings are optional so that an error can name the one that is missing.
private struct AnswerBody: Decodable {
    struct Key: Decodable {
        let publicKey: String?
        let salt: String?
        let proof: String?
    }

    let vrfHash: String?
    let vrfProof: String?
    let checkpoint: String?
    let keys: [Key]
    let withdrawn: [Key]?
}

private struct BatchBody: Decodable {
    let answers: [AnswerBody]
}
