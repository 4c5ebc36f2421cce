import Foundation
import Primitives
import TestSupport
import Testing
import Transparency

/// A tree in memory whose entry number N is the text "entry N", unless `changing` says otherwise.
struct SampleTree: MerkleTree {
    private(set) var entries: [[UInt8]] = []
    private var hashes: [Subtree: MerkleHash] = [:]

    init(_ entries: [[UInt8]]) {
        self.entries = entries
        var tree = GrowingTree()
        for entry in entries {
            for (subtree, hash) in tree.append(MerkleHash(leaf: entry)) { hashes[subtree] = hash }
        }
    }

    init(size: Int, changing changed: Int? = nil) {
        self.init((0..<size).map { ($0 == changed ? "changed" : "entry \($0)").bytes })
    }

    func hash(of subtree: Subtree) throws -> MerkleHash { try #require(hashes[subtree]) }

    /// What a log has on its disk after it has grown through `sizes`.
    func files(through sizes: [Int]) throws -> [String: [UInt8]] {
        var files: [String: [UInt8]] = [:]
        for tile in zip([0] + sizes, sizes).flatMap(Tile.all) {
            files[tile.path] = try tile.contents(from: self) { entries[$0] }
        }
        return files
    }
}

/// RFC 9162, 2.1.1, as it is written.
func plainRoot(of entries: ArraySlice<[UInt8]>) -> [UInt8] {
    guard entries.count > 1 else { return Hash.Algorithm.sha256.digest(of: entries.first.map { [0] + $0 } ?? []) }
    var left = 1
    while 2 * left < entries.count { left *= 2 }
    return Hash.Algorithm.sha256.digest(
        of: [1] + plainRoot(of: entries.prefix(left)) + plainRoot(of: entries.dropFirst(left)))
}

func seed(_ number: UInt8) -> SecretBytes { SecretBytes([UInt8](repeating: number, count: 32)) }

func signer(_ number: UInt8 = 1, named name: String = "log.example") throws -> NoteSigner {
    try NoteSigner(name: name, seed: seed(number))
}

struct Witness {
    let key: VerifierKey
    private let secret: SecretBytes

    init(_ number: UInt8, named name: String) throws {
        secret = seed(number)
        key = try VerifierKey(name: name, role: .witness, publicKey: EdwardsCurve.ed25519.publicKey(seed: secret))
    }

    /// `claimedTime` is what the line says, if that is not what was signed.
    func cosign(_ checkpoint: Checkpoint, at time: UInt64 = 1_700_000_000, claiming claimedTime: UInt64? = nil) throws
        -> Checkpoint
    {
        let message = "cosignature/v1\ntime \(time)\n".bytes + checkpoint.note.text
        let signature = try (claimedTime ?? time).bigEndianBytes(8) + EdwardsCurve.ed25519.sign(message, seed: secret)
        let line = "— \(key.name) \(Base64.standard.encode(hex(String(key.label.suffix(8))) + signature))\n"
        return try Checkpoint(checkpoint.note.bytes + line.bytes)
    }
}

extension String {
    /// With the first `old` replaced. There must be one.
    func changing(_ old: String, to new: String) throws -> String {
        try replacingCharacters(in: #require(range(of: old)), with: new)
    }
}

func expectMalformed(_ comment: Comment? = nil, at place: SourceLocation = #_sourceLocation, _ body: () throws -> Any) {
    let error = #expect(throws: ProofError.self, comment, sourceLocation: place, performing: body)
    #expect(error?.description.contains("is malformed") == true, comment, sourceLocation: place)
}
