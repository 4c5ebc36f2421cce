import OpenPGP
import Platform
import Primitives
import Transparency

/// What one call of `KeyLog.add` did.
package struct LogAdditions {
    package struct Entry {
        package let address: String
        package let key: Fingerprint
        /// Nil where the log had all of it already.
        package let index: Int?
        /// Whether this key is new for the address, and the log has another for it.
        package let hasRivals: Bool
    }

    package var entries: [Entry] = []
    package var skipped: [KeyFile.Skipped] = []
    /// Of the log afterwards.
    package var size: Int = 0

    /// Leaves one entry for each key and address that has nothing new, and none beside an entry that has.
    fileprivate mutating func dropRepeats() {
        func name(_ entry: Entry) -> [UInt8] { entry.key.bytes + entry.address.utf8 }
        var named: Set<[UInt8]> = Set(entries.filter { $0.index != nil }.map(name))
        entries = entries.filter { $0.index != nil || named.insert(name($0)).inserted }
    }
}

/// A verified certificate, with the work done that needs no lock.
private struct Candidate: Sendable {
    let certificate: Certificate
    /// For each address that it has a valid user ID for.
    var evaluations: [String: VRF.Evaluation] = [:]

    init(_ certificate: Certificate, vrfKey: VRF.SecretKey, at time: Time) throws {
        self.certificate = certificate
        // An address with a sign in place of a letter would be listed under the address that it imitates.
        for address in certificate.validAddresses(at: time) where VRF.input(for: address) == Array(address.utf8) {
            evaluations[address] = try vrfKey.evaluate(VRF.input(for: address))
        }
    }
}

extension KeyLog {
    /// Appends each certificate once for each of its addresses, with that user ID alone, and all in one step. News of
    /// a key, such as its revocation, also goes to the addresses that the log has it under already. What cannot be
    /// used is skipped, unless that is everything.
    package func add(_ file: KeyFile, at time: Time) throws -> LogAdditions {
        var additions = LogAdditions(skipped: file.skipped)
        let (vrfKey, threads): (VRF.SecretKey, any Threads) = (try vrfKey(), Resources.system.threads)
        var certificates: [Certificate] = []
        let checked: [Result<Certificate, any Error>] = try threads.map(file.certificates) {
            Result(catching: $0.verified)
        }
        for (parsed, result) in zip(file.certificates, checked) {
            do {
                certificates.append(try result.get())
            } catch {
                additions.skipped.append(.init(name: parsed.fingerprint.description, error: error))
            }
        }
        let candidates: [Candidate] = try threads.map(file.revoked(certificates)) {
            try Candidate($0, vrfKey: vrfKey, at: time)
        }
        try changing {
            try records.write {
                var appender = try Appender(to: records, noting: additions, at: time)
                for candidate in candidates { try appender.append(candidate) }
                try appender.appendRevocations(in: file, except: candidates.map(\.certificate))
                try appender.finish()
                additions = appender.additions
                additions.dropRepeats()
                if additions.entries.isEmpty, let refused = additions.skipped.first { throw refused.error }
                additions.size = appender.tree.size
            }
        }
        return additions
    }
}

/// Appends entries within one transaction. It reads and saves each address's listing once, however many keys come.
private struct Appender {
    /// What the log has for one address.
    private final class Listed {
        var evaluation: VRF.Evaluation?
        /// The latest entry of each key, which holds all that its earlier ones do.
        var latest: [KeyID: [Certificate]] = [:]
        var indices: [Int] = []
        /// The address, once an entry has been appended for it.
        var grownAddress: String?
        var byteCount: Int = 0

        func certificate(_ key: Fingerprint) -> Certificate? { latest[key.keyID]?.first { $0.fingerprint == key } }

        func add(_ certificate: Certificate, at index: Int, size: Int) {
            let key: Fingerprint = certificate.fingerprint
            latest[key.keyID] = latest[key.keyID, default: []].filter { $0.fingerprint != key } + [certificate]
            indices.append(index)
            byteCount += size
        }
    }

    private(set) var tree: GrowingTree
    private(set) var additions: LogAdditions
    private let records: LogRecords
    private let time: Time
    private var listings: [[UInt8]: Listed] = [:]

    init(to records: LogRecords, noting additions: LogAdditions, at time: Time) throws {
        self.time = time
        self.records = records
        self.additions = additions
        tree = try GrowingTree(continuing: records, size: records.size())
    }

    mutating func append(_ candidate: Candidate) throws {
        let key: Fingerprint = candidate.certificate.fingerprint
        let listedUnder: [String] = try records.addresses(of: key.keyID)
        // Key IDs can collide, so being listed under an address takes the whole fingerprint.
        let entries: [Certificate] = try listedUnder.compactMap { try listed(under: $0).certificate(key) }
        let waiting: [Signature] = try records.waitingRevocations(of: key)
        let whole: Certificate = candidate.certificate.merging(entries).adding(revocations: waiting) { _ in nil }
        try keepRevocations(of: candidate.certificate, beside: waiting)

        let valid: Set<String> = Set(
            waiting.isEmpty ? Array(candidate.evaluations.keys) : whole.validAddresses(at: time))
        let parts: [[UInt8]: Certificate] = whole.split { $0.address.map(VRF.input) }
        var newAddresses: [String] = []

        let before: Int = additions.entries.count
        for address in (candidate.evaluations.keys + listedUnder).unique.sorted() {
            let listed: Listed = try listed(under: address)
            let older: Certificate? = listed.certificate(key)
            guard let evaluation = candidate.evaluations[address] ?? older.flatMap({ _ in listed.evaluation }),
                older != nil || valid.contains(address), let part = parts[VRF.input(for: address)]
            else { continue }
            let hasRivals: Bool = older == nil && !listed.indices.isEmpty
            let merged: Certificate = part.reduced { $0.hasAddress(address) }.withoutUnrelatedRevocations
            let bytes: Block = merged.essentialPackets.encoded
            var index: Int?
            if older.map({ Set($0.essentialPackets.map(\.identity)) }) != Set(merged.essentialPackets.map(\.identity)) {
                try merged.checkLimits()
                guard listed.indices.count < KeyAnswer.mostEntries,
                    listed.byteCount + bytes.count <= KeyAnswer.certificateLimit
                else { throw LogError.addressFull(address) }
                let opening = Opening([UInt8](revealing: bytes))
                let appended: Int = try records.append(opening, evaluation, to: &tree)
                if older == nil { newAddresses.append(address) }
                (index, listed.evaluation, listed.grownAddress) = (appended, evaluation, address)
                listed.add(merged, at: appended, size: bytes.count)
            }
            additions.entries.append(.init(address: address, key: key, index: index, hasRivals: hasRivals))
        }
        if !newAddresses.isEmpty { try records.save(addresses: (listedUnder + newAddresses).unique, of: key.keyID) }
        if additions.entries.count == before {
            additions.skipped.append(.init(name: nil, error: LogError.noAddress(key)))
        }
    }

    /// Appends the listed keys that the file revokes without holding them. `appended` are the keys that it does hold.
    mutating func appendRevocations(in file: KeyFile, except appended: [Certificate]) throws {
        func contents(of certificate: Certificate) -> [[UInt8]] {
            (certificate.verifiedRevocations + certificate.uncheckedRevocations).map(\.content)
        }
        let index: RevocationIndex = file.index(for: appended)
        let loose: [Signature] = index.unplaced
        let offered: Set<[UInt8]> = Set(loose.map(\.content))
        var verified: Set<[UInt8]> = Set(appended.flatMap(\.verifiedRevocations).map(\.content))
        var used: Set<[UInt8]> = Set(appended.flatMap(contents))
        var tried: Set<Fingerprint> = []
        // The file's copy of a key may lack the subkey that is revoked, or the signature that names the revoker.
        let held: [Fingerprint: [Certificate]] = Dictionary(grouping: appended, by: \.fingerprint)
        func revoke(_ certificates: [Certificate]) throws {
            for listed in certificates.joined() where tried.insert(listed.fingerprint).inserted {
                let certificate: Certificate = try listed.applying(index)
                let found: Set<[UInt8]> = offered.intersection(contents(of: certificate))
                if !found.isSubset(of: held[listed.fingerprint, default: []].flatMap(contents)) {
                    try append(Candidate(listed: certificate))
                }
                verified.formUnion(certificate.verifiedRevocations.map(\.content))
                used.formUnion(found)
            }
        }
        for keyID in loose.compactMap(\.issuer?.keyID).unique {
            try revoke(records.addresses(of: keyID).flatMap { try listed(under: $0).latest[keyID] ?? [] })
        }
        // Nothing in a designated revocation names its subject, so the whole log has to be read for that.
        if loose.contains(where: { $0.type.revokesKey && !verified.contains($0.content) }) {
            try revoke(
                (1..<tree.size).compactMap { index in
                    let entry = try Certificate(authenticated: Block(records.opening(index).certificate))
                    return entry.designatedRevokers.isEmpty ? nil : entry
                })
        }
        for issuer in file.revocations.filter({ !used.contains($0.content) }).map(\.issuer).unique {
            additions.skipped.append(.init(name: nil, error: LogError.revocationOfUnknownKey(issuer)))
        }
    }

    /// Saves the listings that have grown, which must happen before the transaction ends.
    func finish() throws {
        for listed in listings.values {
            guard let address = listed.grownAddress, let evaluation = listed.evaluation else { continue }
            try records.save(LogRecords.Listing(evaluation: evaluation, indices: listed.indices), of: address)
        }
    }

    /// Keeps the revocations that may be in no entry: those of user IDs, and a few whose subject or revoker is unknown.
    /// An older copy of the certificate then cannot bring back what they revoke.
    private func keepRevocations(of certificate: Certificate, beside waiting: [Signature]) throws {
        let ofUserIDs: [Signature] = certificate.verifiedRevocations.filter { $0.type == .certificationRevocation }
        let pending: [Signature] = certificate.reduced { _ in true }.pendingRevocations
        let all: [Signature] = (waiting + ofUserIDs + pending).unique(by: \.packet.identity)
        if all.count > waiting.count { try records.save(waitingRevocations: all, of: certificate.fingerprint) }
    }

    private mutating func listed(under address: String) throws -> Listed {
        let name: [UInt8] = VRF.input(for: address)
        if let listed = listings[name] { return listed }
        let (listed, listing): (Listed, LogRecords.Listing?) = (Listed(), try records.listing(of: address))
        listed.evaluation = listing?.evaluation
        for index in listing?.indices ?? [] {
            let bytes = Block(try records.opening(index).certificate)
            listed.add(try Certificate(authenticated: bytes), at: index, size: bytes.count)
        }
        listings[name] = listed
        return listed
    }
}

extension Candidate {
    /// For no address but those that it is listed under.
    fileprivate init(listed certificate: Certificate) { self.certificate = certificate }
}

extension Certificate {
    /// The addresses for which `hasValidUserID` holds, each once.
    fileprivate func validAddresses(at time: Time) -> [String] {
        let userIDs: [BoundUserID] = (try? validated(at: time))?.userIDs ?? []
        return userIDs.filter { !$0.isRevoked }.compactMap(\.userID.address).unique { Array($0.utf8) }
    }

}
