/// The body of `POST /api/get-public-keys`.
package struct KeyRequest: Sendable, Equatable {
    package static let path: String = "api/get-public-keys"
    package static let sizeLimit: Int = 4 << 10

    package let address: String

    package init(address: String) { self.address = address }

    package init(_ bytes: [UInt8]) throws(ProofError) {
        guard let text = WireJSON(bytes)?["address"]?.text, let address = String(validating: text, as: UTF8.self) else {
            throw .malformed(.request, #"it is not JSON of the form {"address": "ann@example.org"}"#)
        }
        self.address = address
    }

    package var encoded: [UInt8] { WireJSON.object(["address": .text(Array(address.utf8))]).encoded }
}

/// What a log says that it holds for one address.
package struct KeyAnswer: Sendable, Equatable {
    package struct Entry: Sendable, Equatable {
        package let index: Int
        package let opening: Opening
        let path: [MerkleHash]

        package init(index: Int, opening: Opening, path: [MerkleHash]) {
            self.index = index
            self.opening = opening
            self.path = path
        }
    }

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

    package init(_ bytes: [UInt8]) throws(ProofError) {
        guard let json = WireJSON(bytes), case .array(let keys)? = json["keys"] else {
            throw .malformed(.answer, "it is not JSON with a list of keys")
        }
        guard keys.count <= Self.mostEntries else { throw .malformed(.answer, "it has too many keys") }
        address = try VRF.Evaluation(output: json.base64("vrfHash"), proof: json.base64("vrfProof"))
        checkpoint = try Checkpoint(json.text("checkpoint"))
        var entries: [Entry] = []
        for key in keys {
            let proof = try LogProof(key.text("proof"))
            guard let opening = try Opening(salt: key.base64("salt"), certificate: key.base64("publicKey")) else {
                throw .malformed(.answer, "a salt is not \(Opening.saltSize) bytes long")
            }
            guard proof.checkpoint == checkpoint else { throw .malformed(.answer, "its checkpoints differ") }
            guard proof.index > entries.last?.index ?? 0 else { throw .malformed(.answer, "its keys are out of order") }
            entries.append(Entry(index: proof.index, opening: opening, path: proof.path))
        }
        self.entries = entries
    }

    package var encoded: [UInt8] {
        let keys: [WireJSON] = entries.map { entry in
            .object([
                "publicKey": .base64(entry.opening.certificate), "salt": .base64(entry.opening.salt),
                "proof": .text(LogProof(index: entry.index, path: entry.path, checkpoint: checkpoint).encoded),
            ])
        }
        return WireJSON.object([
            "vrfHash": .base64(address.output), "vrfProof": .base64(address.proof),
            "checkpoint": .text(checkpoint.note.bytes), "keys": .array(keys),
        ]).encoded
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

extension WireJSON {
    fileprivate static func base64(_ bytes: [UInt8]) -> WireJSON { .text(Array(bytes.base64.utf8)) }

    fileprivate func text(_ name: String) throws(ProofError) -> [UInt8] {
        guard let text = self[name]?.text else { throw .malformed(.answer, "it has no \(name)") }
        return text
    }

    fileprivate func base64(_ name: String) throws(ProofError) -> [UInt8] {
        guard let bytes = try text(name).decodedBase64 else { throw .malformed(.answer, "its \(name) is not base64") }
        return bytes
    }
}
