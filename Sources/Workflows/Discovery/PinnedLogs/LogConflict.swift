import Keyring
import Primitives
import Sealing
import Transparency

/// Two signed checkpoints, the later of which does not continue the earlier.
package struct LogConflict: Sendable, CustomStringConvertible {
    package enum Kind: String, Sendable {
        /// The trees differ where they overlap.
        case fork
        /// The later tree is smaller.
        case rollback
        /// The tiles that would settle it were wrong, or could not be had.
        case unproven
    }

    package let kind: Kind
    package let url: String
    package let time: Time
    package let earlier: Checkpoint
    package let later: Checkpoint
    /// The verifier keys of the two.
    package let keys: [String]
    /// For a fork: the root that the larger tree had at the size of the smaller, then the consistency proof of that.
    package let proof: [MerkleHash]

    package var description: String {
        let log: String = "the log \(earlier.origin)"
        return switch kind {
        case .fork: "\(log) has forked: its checkpoint is not consistent with the last one seen"
        case .rollback: "\(log) has been rolled back: its checkpoint is not consistent with the last one seen"
        case .unproven: "\(log) does not prove its checkpoint consistent with the last one seen"
        }
    }
}

extension Keyring {
    /// The oldest first. They outlast the pins.
    package func logConflicts() throws -> [LogConflict] {
        try (read { try $0.rows(LogConflict.self) } ?? []).sorted { $0.time < $1.time }
    }

    /// Returns once the two checkpoints are proved to be of one tree. Otherwise it stores both, and throws.
    /// `mayBeOlder` is for two answers that were on their way at the same time.
    func requireContinuity(from seen: LogPin, to new: LogPin, mayBeOlder: Bool, at server: LogServer) throws {
        func keep(_ kind: LogConflict.Kind, proof: [MerkleHash] = []) throws -> PinError {
            let conflict = LogConflict(
                kind: kind, url: new.url.description, time: .now, earlier: seen.checkpoint, later: new.checkpoint,
                keys: [seen, new].map(\.policy.key.description), proof: proof)
            try write { try $0.putUnlessPresent(conflict) }
            return .conflict(conflict)
        }

        let isOlder: Bool = new.checkpoint.head.size < seen.checkpoint.head.size
        guard mayBeOlder || !isOlder else { throw try keep(.rollback) }
        let smaller: TreeHead = (isOlder ? new : seen).checkpoint.head
        let tree: TiledTree = server.tree(of: (isOlder ? seen : new).checkpoint)
        let past: (head: TreeHead, path: [MerkleHash])
        do {
            past = try tree.past(size: smaller.size)
        } catch {
            // Whatever the fault, or a log that has forked could avoid the evidence by hanging up.
            let unproven: PinError = try keep(.unproven)
            throw error is ProofError ? unproven : error
        }
        guard past.head == smaller else { throw try keep(.fork, proof: [past.head.root] + past.path) }
        try dropDoubts(about: new.origin, settledBy: tree)
    }

    /// A bad connection must not leave a mark against a log that has since proved both checkpoints.
    private func dropDoubts(about origin: String, settledBy tree: TiledTree) throws {
        for doubt in try logConflicts() where doubt.kind == .unproven && doubt.later.origin == origin {
            let heads: [TreeHead] = [doubt.earlier.head, doubt.later.head]
            guard heads.allSatisfy({ (try? tree.past(size: $0.size).head) == $0 }) else { continue }
            try write { try $0.remove(in: LogConflict.domain, key: doubt.rowKey) }
        }
    }
}
