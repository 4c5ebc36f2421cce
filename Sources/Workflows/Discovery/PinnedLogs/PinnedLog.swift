import Keyring
import OpenPGP
import Platform
import Sealing
import Transparency

/// A pinned log, asked over the network. All that it returns is proved, and continues the last checkpoint seen.
package final class PinnedLog {
    package private(set) var pin: LogPin
    let keyring: Keyring
    let server: LogServer

    init(_ pin: LogPin, keyring: Keyring, http: any HTTPClient) {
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

    /// Downloads and recomputes the tree at `checkpoint`, and returns the indices of the entries for each address.
    func indices(for answers: [KeyAnswer], in checkpoint: Checkpoint) throws -> [[Int]] {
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
        var seen: LogPin = pin
        var new: LogPin = pin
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

// MARK: Audits

/// Every entry that a log's whole tree has for some addresses.
package struct LogAudit {
    package enum Verdict: String {
        case yours, foreign
        /// The server opens the leaf, and it holds no certificate for the address.
        case unreadable
        /// The leaf is in the tree, and the server will not say what it holds.
        case unopened
    }

    package struct Entry {
        package let address: String
        package let index: Int
        package let key: Fingerprint?
        package let verdict: Verdict
    }

    /// The tree that has been recomputed.
    package let checkpoint: Checkpoint
    package let entries: [Entry]
}

extension PinnedLog {
    /// Downloads the whole log. `addresses` are in lower case, and `own` are the keys that may be listed under them.
    package func audit(_ addresses: [String], own: Set<Fingerprint>) throws -> LogAudit {
        // Look-ups alone could keep the owner at an old tree while the published one moves on.
        try advance(to: server.checkpoint())
        let answers: [KeyAnswer] = try addresses.map(answer)
        let checkpoint = pin.checkpoint
        var found: [LogAudit.Entry] = []
        let inTree: [[Int]] = try indices(for: answers, in: checkpoint)
        for (address, (first, indices)) in zip(addresses, zip(answers, inTree)) {
            // The tree may have grown since the first answer.
            let opened: [KeyAnswer.Entry] =
                first.checkpoint.head == checkpoint.head ? first.entries : try answer(for: address).entries
            found += indices.map { index in
                guard let entry = opened.first(where: { $0.index == index }) else {
                    return LogAudit.Entry(address: address, index: index, key: nil, verdict: .unopened)
                }
                guard let key = entry.certificate(for: address)?.fingerprint else {
                    return LogAudit.Entry(address: address, index: index, key: nil, verdict: .unreadable)
                }
                let verdict: LogAudit.Verdict = own.contains(key) ? .yours : .foreign
                return LogAudit.Entry(address: address, index: index, key: key, verdict: verdict)
            }
        }
        return LogAudit(checkpoint: checkpoint, entries: found)
    }
}
