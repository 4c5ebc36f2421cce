import Primitives

// A log of keys has two kinds of entry. docs/transparency.md is the specification.

extension VRF.PublicKey {
    /// The leaf of entry 0. Being in the tree, the key is the same for everyone who sees the same log.
    package var leaf: [UInt8] { [UInt8](lines: [VRF.suiteName, bytes.base64]) }

    package init(leaf: [UInt8]) throws(ProofError) {
        guard let bytes = leaf.after(VRF.suiteName + "\n")?.dropLast().decodedBase64, let key = Self(bytes),
            key.leaf == leaf
        else { throw .notAKeyLog }
        self = key
    }
}

/// What a leaf commits to. Without the salt, whoever has a certificate could find it in the public tiles.
package struct Opening: Sendable, Equatable {
    package static let saltSize: Int = 32

    package let salt: [UInt8]
    package let certificate: [UInt8]

    /// Gives the certificate a fresh salt.
    package init(_ certificate: [UInt8]) {
        salt = Random.bytes(Self.saltSize)
        self.certificate = certificate
    }

    /// Returns nil for a salt of another length, which would let one leaf open in two ways.
    package init?(salt: [UInt8], certificate: [UInt8]) {
        guard salt.count == Self.saltSize else { return nil }
        self.salt = salt
        self.certificate = certificate
    }

    package func leaf(for address: VRF.Evaluation) -> [UInt8] {
        address.leafPrefix + [UInt8](lines: [Hash.Algorithm.sha256.digest(of: salt + certificate).base64])
    }
}

/// The body of `POST /api/get-public-keys`.
package struct KeyRequest: Sendable, Equatable, Codable {
    package static let path: String = "api/get-public-keys"
    package static let sizeLimit: Int = 4 << 10

    package let address: String

    package init(address: String) { self.address = address }

    package init(_ bytes: [UInt8], json: any JSONCoder) throws(ProofError) {
        guard let request = try? json.decode(Self.self, from: bytes) else {
            throw .malformed(.request, #"it is not JSON of the form {"address": "ann@example.org"}"#)
        }
        self = request
    }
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

    package init(_ bytes: [UInt8], json: any JSONCoder) throws(ProofError) {
        guard let body = try? json.decode(AnswerBody.self, from: bytes) else {
            throw .malformed(.answer, "it is not JSON with a list of keys")
        }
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

        guard body.keys.count <= Self.mostEntries else { throw .malformed(.answer, "it has too many keys") }
        address = try VRF.Evaluation(output: base64(body.vrfHash, "vrfHash"), proof: base64(body.vrfProof, "vrfProof"))
        checkpoint = try Checkpoint(text(body.checkpoint, "checkpoint"))
        var entries: [Entry] = []
        for key in body.keys {
            let proof = try LogProof(text(key.proof, "proof"))
            let salt: [UInt8] = try base64(key.salt, "salt")
            guard let opening = try Opening(salt: salt, certificate: base64(key.publicKey, "publicKey")) else {
                throw .malformed(.answer, "a salt is not \(Opening.saltSize) bytes long")
            }
            guard proof.checkpoint == checkpoint else { throw .malformed(.answer, "its checkpoints differ") }
            guard proof.index > entries.last?.index ?? 0 else { throw .malformed(.answer, "its keys are out of order") }
            entries.append(Entry(index: proof.index, opening: opening, path: proof.path))
        }
        self.entries = entries
    }

    package func encoded(json: any JSONCoder) throws -> [UInt8] {
        let keys: [AnswerBody.Key] = entries.map { entry in
            AnswerBody.Key(
                publicKey: entry.opening.certificate.base64, salt: entry.opening.salt.base64,
                proof: LogProof(index: entry.index, path: entry.path, checkpoint: checkpoint).encoded.string)
        }
        return try json.encode(
            AnswerBody(
                vrfHash: address.output.base64, vrfProof: address.proof.base64,
                checkpoint: checkpoint.note.bytes.string, keys: keys))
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
private struct AnswerBody: Codable {
    struct Key: Codable {
        let publicKey: String?
        let salt: String?
        let proof: String?
    }

    let vrfHash: String?
    let vrfProof: String?
    let checkpoint: String?
    let keys: [Key]
}
