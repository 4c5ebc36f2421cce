import Keyring
import Platform
import Sealing
import Transparency

/// A pinned log, asked over the network. All that it hands out is proved, and continues what has been seen of it.
package final class PinnedLog {
    package private(set) var pin: LogPin
    let keyring: Keyring
    let server: LogServer

    fileprivate init(_ pin: LogPin, keyring: Keyring, http: any HTTPClient) {
        self.pin = pin
        self.keyring = keyring
        server = LogServer(url: pin.url, http: http)
    }

    func answer(for address: String) throws -> KeyAnswer {
        let answer: KeyAnswer = try server.answer(for: address)
        // A fork is worth keeping even if the rest of the answer is false.
        try advance(to: answer.checkpoint)
        try answer.verify(for: address, vrfKey: pin.vrfKey, under: pin.policy)
        return answer
    }

    /// The indices of all entries for each of `answers`, found by downloading and recomputing the tree at `checkpoint`.
    func entries(for answers: [KeyAnswer], in checkpoint: Checkpoint) throws -> [[Int]] {
        let prefixes: [[UInt8]] = answers.map(\.address.leafPrefix)
        var indices: [[Int]] = answers.map { _ in [] }
        try server.tree(of: checkpoint).recompute { index, leaf in
            if let position = prefixes.firstIndex(where: leaf.starts) { indices[position].append(index) }
        }
        return indices
    }

    /// Checks the signatures and the history of `checkpoint`, and stores it as the last one seen. Another process may
    /// have stored one since ours was read: then that must be of the same tree too, and the larger stays.
    func advance(to checkpoint: Checkpoint) throws {
        var (seen, new): (LogPin, LogPin) = (pin, pin)
        new.checkpoint = checkpoint
        let isNews: Bool = checkpoint.head != seen.checkpoint.head
        // The witnesses come last: a fork is just what they would not cosign.
        try pin.policy.checkLogSignature(of: checkpoint)
        if isNews { try keyring.requireContinuity(from: seen, to: new, mayBeOlder: false, at: server) }
        try pin.policy.countWitnesses(of: checkpoint)
        while isNews, let stored = try keyring.write({ try $0.swap(seen, for: new) }) {
            seen = stored
            try keyring.requireContinuity(from: seen, to: new, mayBeOlder: true, at: server)
        }
        pin = new
    }
}

extension Transaction {
    /// Stores the checkpoint of `new` if it is larger. Returns the stored pin instead if that is no longer `seen`.
    fileprivate func swap(_ seen: LogPin, for new: LogPin) throws -> LogPin? {
        guard var stored: LogPin = try row(seen.rowKey), stored.vrfKey == seen.vrfKey, stored.policy == seen.policy
        else { throw PinError.changedMeanwhile(seen.url) }
        guard stored.checkpoint.head == seen.checkpoint.head else { return stored }
        if new.checkpoint.head.size > stored.checkpoint.head.size {
            stored.checkpoint = new.checkpoint
            try put(stored)
        }
        return nil
    }
}

extension Keyring {
    package func pinnedLogs(http: any HTTPClient) throws -> [PinnedLog] {
        try logPins().map { PinnedLog($0, keyring: self, http: http) }
    }
}
