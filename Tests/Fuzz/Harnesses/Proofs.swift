import Primitives
import StrictJSON
import TestSupport
import Transparency

private let json = StrictJSONCoder()

extension ProofError: Refusal {}

/// A log of a VRF key and twenty entries for one address, under fixed keys.
private struct SampleLog: MerkleTree {
    static let shared = Result { try SampleLog() }
    static let address = "ann@example.org"

    let signer: NoteSigner
    let vrfKey: VRF.SecretKey
    let evaluation: VRF.Evaluation
    let openings = (1...20).compactMap { Opening(salt: [UInt8](repeating: $0, count: 32), content: [$0]) }
    let leaves: [[UInt8]]
    private var hashes: [Subtree: MerkleHash] = [:]

    private init() throws {
        let seed = SecretBytes([UInt8](repeating: 1, count: 32))
        signer = try NoteSigner(name: "log.example", seed: seed)
        vrfKey = try VRF.SecretKey(seed: seed)
        let evaluation = try vrfKey.evaluate(Self.address.bytes)
        self.evaluation = evaluation
        leaves = [vrfKey.publicKey.leaf] + openings.map { $0.leaf(for: evaluation) }
        var tree = GrowingTree()
        for leaf in leaves {
            for (subtree, hash) in tree.append(MerkleHash(leaf: leaf)) { hashes[subtree] = hash }
        }
    }

    var policy: LogPolicy { LogPolicy(key: signer.verifier) }

    func hash(of subtree: Subtree) throws -> MerkleHash {
        guard let hash = hashes[subtree] else { throw Violation(description: "a hash outside the tree was asked for") }
        return hash
    }

    func isOwn(_ head: TreeHead) throws -> Bool { try head.size <= leaves.count && self.head(size: head.size) == head }
}

/// Reads the input as each thing that a log or its client sends.
func checkProofs(_ input: [UInt8]) throws {
    let log = try SampleLog.shared.get()
    _ = try unlessRefused { try check(SignedNote(input), of: log) }
    // Signed by the harness, any text gets past the note to the checkpoint's lines.
    _ = try unlessRefused { try check(Checkpoint(log.signer.sign(input).bytes)) }
    _ = try unlessRefused { try check(LogProof(input), readFrom: input, of: log) }
    _ = try unlessRefused { try check(KeyAnswer(input, json: json), of: log) }
    _ = try unlessRefused { try KeyAnswer.batch(input, json: json).map { try check($0, of: log) } }
    _ = try unlessRefused { try checkCosignature(input, of: log) }
    if let key = Opening(input).withdrawnKey {
        try require(Opening(withdrawing: key).withdrawnKey == key, "a withdrawal reads back")
    }
    if let size = WitnessRequest.size(inConflict: input) {
        try require(input == "\(size)\n".bytes, "a witness's size has one spelling")
    }
    _ = try unlessRefused { try checkTiles(input, of: log) }
    if let request = try unlessRefused({ try KeyRequest(input, json: json) }) {
        try require(try KeyRequest(json.encode(request), json: json) == request, "a request reads back")
    }
    if let key = try unlessRefused({ try VerifierKey(input.text) }) {
        try require(try VerifierKey(key.description) == key, "a verifier key reads back")
    }
    if let tile = Tile(path: input.text) {
        try require(
            tile.path.bytes == input && !tile.path.contains(".."), "a tile has one name, below the log's folder")
    }
}

private func check(_ note: SignedNote, of log: SampleLog) throws {
    try require(note.bytes.starts(with: note.text + [0x0A]), "a note starts with its text and an empty line")
    guard try note.isSigned(by: log.signer.verifier) else { return }
    try require(try log.isOwn(Checkpoint(note.bytes).head), "only what the log has signed verifies")
}

/// The input stands in for a witness's answer.
private func checkCosignature(_ input: [UInt8], of log: SampleLog) throws {
    let note = try log.signer.sign("text\n".bytes)
    try require(
        try note.adding(signatureBy: log.signer.verifier, among: input) == note, "only a true signature is added")
}

private func check(_ checkpoint: Checkpoint) throws {
    let lines = "\(checkpoint.origin)\n\(checkpoint.head.size)\n\(checkpoint.head.root)\n"
    try require(checkpoint.note.text.starts(with: lines.bytes), "a checkpoint has one spelling")
}

private func check(_ proof: LogProof, readFrom input: [UInt8], of log: SampleLog) throws {
    try require(proof.encoded == input, "a proof has one spelling")
    for (index, leaf) in log.leaves.enumerated()
    where proof.checkpoint.head.includes(MerkleHash(leaf: leaf), at: proof.index, by: proof.path) {
        try proof.verify(MerkleHash(leaf: leaf), under: log.policy)
        try require(index == proof.index, "a proof holds only for the entry at its index")
    }
}

private func check(_ answer: KeyAnswer, of log: SampleLog) throws {
    try require(try KeyAnswer(answer.encoded(json: json), json: json) == answer, "an answer reads back")
    try answer.verify(for: SampleLog.address, vrfKey: log.vrfKey.publicKey, under: log.policy)
    try require(answer.address == log.evaluation, "an address has one hash")
    try require(
        answer.entries.allSatisfy { log.openings.dropFirst($0.index - 1).first == $0.opening },
        "a verified answer holds only what is in the log")
}

/// The input stands in for each of the log's two tiles in turn.
private func checkTiles(_ input: [UInt8], of log: SampleLog) throws {
    let size = log.leaves.count
    for replaced in Tile.all(after: 0, upTo: size) {
        let tree = try TiledTree(log.head(size: size)) { tile in
            try tile == replaced ? input : tile.contents(from: log) { log.leaves[$0] }
        }
        if let past = try unlessRefused({ try tree.past(size: 1 + input.count % size).head }) {
            try require(try log.isOwn(past), "tiles prove no other history")
        }
        guard try unlessRefused({ try tree.recompute { _, _ in } }) != nil else { continue }
        try require(try input == replaced.contents(from: log) { log.leaves[$0] }, "only the log's tiles pass an audit")
    }
}

func proofSeeds(files _: [[UInt8]]) throws -> [[UInt8]] {
    let log = try SampleLog.shared.get()
    var seeds = [log.signer.verifier.description.bytes, try json.encode(KeyRequest([SampleLog.address]))]
    seeds += try [
        json.encode(KeyRequest(["a@b", "c@d"], seenSize: 7)), Opening(withdrawing: [7]).content, "21\n".bytes,
    ]
    for tile in Tile.all(after: 0, upTo: log.leaves.count) {
        seeds += try [tile.path.bytes, tile.contents(from: log) { log.leaves[$0] }]
    }
    for (index, size) in [(1, 2), (2, 3), (1, 8), (5, 13), (20, 21)] {
        let checkpoint = try Checkpoint(log.head(size: size), signedBy: log.signer)
        let path = try log.inclusionPath(of: index, size: size)
        let entry = KeyAnswer.Entry(index: index, opening: log.openings[index - 1], path: path)
        seeds += try [
            checkpoint.note.text, checkpoint.note.bytes,
            LogProof(index: index, path: path, checkpoint: checkpoint).encoded,
            KeyAnswer(address: log.evaluation, checkpoint: checkpoint, entries: [entry]).encoded(json: json),
        ]
    }
    return seeds
}
