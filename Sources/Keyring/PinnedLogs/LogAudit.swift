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
        if addresses.isEmpty { try advance(to: server.checkpoint()) }
        let answers: [KeyAnswer] = try addresses.map(answer)
        let checkpoint: Checkpoint = pin.checkpoint
        let prefixes: [[UInt8]] = answers.map(\.address.leafPrefix)
        var leaves: [Int: [Int]] = [:]
        try server.tree(of: checkpoint).recompute { index, leaf in
            if let position = prefixes.firstIndex(where: leaf.starts) { leaves[position, default: []].append(index) }
        }

        let entries: [LogAudit.Entry] = try zip(addresses, answers).enumerated().flatMap { position, asked in
            let (address, first): (String, KeyAnswer) = asked
            // The tree may have grown since it was asked.
            let answer: KeyAnswer = first.checkpoint.head == checkpoint.head ? first : try answer(for: address)
            return leaves[position, default: []].map { index in
                guard let entry = answer.entries.first(where: { $0.index == index }) else {
                    return LogAudit.Entry(address: address, index: index, key: nil, verdict: .unopened)
                }
                let key: Fingerprint? = entry.certificate(for: address)?.fingerprint
                let verdict: LogAudit.Verdict = key.map { own.contains($0) ? .yours : .foreign } ?? .unreadable
                return LogAudit.Entry(address: address, index: index, key: key, verdict: verdict)
            }
        }
        return LogAudit(checkpoint: checkpoint, entries: entries)
    }
}
