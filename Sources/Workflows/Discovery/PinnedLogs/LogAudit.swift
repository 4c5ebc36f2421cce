import OpenPGP
import Transparency

/// Every entry that a log's whole tree has for some addresses.
package struct LogAudit {
    package enum Verdict: String {
        case yours, foreign
        /// The server opens it, and it is no certificate for the address.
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
        let checkpoint: Checkpoint = pin.checkpoint
        var found: [LogAudit.Entry] = []
        for (address, (first, indices)) in zip(addresses, zip(answers, try entries(for: answers, in: checkpoint))) {
            // The tree may have grown since it was asked.
            let opened: [KeyAnswer.Entry] =
                first.checkpoint.head == checkpoint.head ? first.entries : try answer(for: address).entries
            found += indices.map { index in
                guard let entry = opened.first(where: { $0.index == index }) else {
                    return LogAudit.Entry(address: address, index: index, key: nil, verdict: .unopened)
                }
                let key: Fingerprint? = entry.certificate(for: address)?.fingerprint
                let verdict: LogAudit.Verdict = key.map { own.contains($0) ? .yours : .foreign } ?? .unreadable
                return LogAudit.Entry(address: address, index: index, key: key, verdict: verdict)
            }
        }
        return LogAudit(checkpoint: checkpoint, entries: found)
    }
}
