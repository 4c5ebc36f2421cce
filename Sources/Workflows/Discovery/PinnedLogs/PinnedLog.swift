import Keyring
import OpenPGP
import Platform
import Primitives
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

/// A pinned log as a source of keys. It is never passed over: whoever could silence it would choose the source.
extension PinnedLog: KeySource {
    package var name: String { "the log \(pin.origin)" }

    package func canLookUp(_ target: LookupTarget) -> Bool { if case .address = target { true } else { false } }

    package func publication(for target: LookupTarget) throws -> Publication {
        let address: String = UserID.folded(target.description)
        let firstUse: FirstUse? = try keyring.read { try $0.row(FirstUse.rowKey(log: pin.vrfKey, address: address)) }
        let storedKeys: [Fingerprint] = try keyring.read { try $0.fingerprints(.address(address)) } ?? []
        let answer: KeyAnswer = try answer(for: address)
        let claim = CompletenessClaim(log: self, address: address, answer: answer)
        try claim.require(entries: firstUse?.entries ?? [])

        let copies: [Certificate] = try answer.entries.map { entry in
            guard let certificate = entry.certificate(for: address) else {
                throw PinError.unusableEntry(origin: pin.origin, address: address, index: entry.index)
            }
            return certificate
        }
        // A key that has given the address up is news only to those who have it.
        let knownKeys: [Fingerprint] = storedKeys + (firstUse?.keys ?? [])
        let offered: [Certificate] = copies.joined().filter {
            $0.hasValidUserID(for: address, at: keyring.now) || knownKeys.contains($0.fingerprint)
        }
        guard copies.isEmpty || !offered.isEmpty else {
            throw PinError.noValidUserID(origin: pin.origin, address: address)
        }
        let use = FirstUse(
            log: pin.vrfKey, address: address, keys: offered.map(\.fingerprint), entries: answer.entries.map(\.index))
        return Publication(certificates: offered, vouchesForAddresses: true, firstUse: use, completeness: claim)
    }
}

/// A log's claim that an answer lists all its entries for an address. Nothing signs that list, so anyone on the way
/// can shorten it.
struct CompletenessClaim {
    let log: PinnedLog
    let address: String
    let answer: KeyAnswer

    /// Downloads the whole tree, and throws if it has an entry for the address that the answer lacks.
    func verify() throws {
        try require(entries: log.indices(for: [answer], in: answer.checkpoint).flatMap { $0 })
    }

    fileprivate func require(entries indices: [Int]) throws {
        let missing: [Int] = Set(indices).subtracting(answer.entries.map(\.index)).sorted()
        guard missing.isEmpty else {
            throw PinError.withheld(origin: log.pin.origin, address: address, entries: missing)
        }
    }
}

extension KeyAnswer.Entry {
    /// Returns the entry's certificate with its user IDs for `address` alone, or nil unless the entry is one
    /// certificate that has self-signed such a user ID.
    func certificate(for address: String) -> Certificate? {
        guard let file = try? KeyFile(reading: InputReader(MemorySource(opening.certificate))),
            file.certificates.count == 1,
            file.skipped.isEmpty
        else { return nil }
        return (try? file.verified(holding: nil))?.claiming(address).first
    }
}

/// A log's URL. Plain http will do, since the proofs carry the trust.
package struct LogURL: Equatable, Sendable, CustomStringConvertible {
    package static let expected: String = "a URL that starts with https:// or http://"

    /// The normal form, which has the scheme and the host in lower case and no final slash. Pins are stored under it.
    package let description: String

    package init?(_ text: String) {
        guard let url = WebURL.Base(text, schemes: ["https", "http"]) else { return nil }
        description = "\(url.scheme)://\(url.authority.lowercased())\(url.path)"
    }

    static func / (url: LogURL, path: String) -> String { "\(url)/\(path)" }
}

/// The requests that a client makes of a log. What comes back is parsed, but not yet verified.
struct LogServer {
    /// The page that says that a tile is missing can be longer than the tile.
    private static let errorPageLimit: Int = 64 << 10

    let url: LogURL
    let http: any HTTPClient

    func checkpoint() throws -> Checkpoint {
        try Checkpoint(http.get(url / Checkpoint.path, limit: SignedNote.sizeLimit).requiredBody())
    }

    func tree(of checkpoint: Checkpoint) -> TiledTree {
        TiledTree(checkpoint.head) { tile in
            let response: HTTPResponse = try http.get(url / tile.path, limit: max(tile.sizeLimit, Self.errorPageLimit))
            // An object store that may not be listed answers 403 for a file that it lacks.
            return response.status == 403 ? nil : try response.bodyIfFound()
        }
    }

    func answer(for address: String) throws -> KeyAnswer {
        let request: [UInt8] = try http.json.encode(KeyRequest(address: address))
        let response: HTTPResponse = try http.post(
            request, as: "application/json", to: url / KeyRequest.path, limit: KeyAnswer.sizeLimit)
        return try KeyAnswer(response.requiredBody(), json: http.json)
    }
}

extension HTTPResponse {
    /// Anyone on the way can send a 404, so it never means that the log has no key.
    fileprivate func requiredBody() throws(HTTPError) -> [UInt8] {
        guard status == 200 else { throw HTTPError(.status(status), at: url) }
        return body
    }
}
