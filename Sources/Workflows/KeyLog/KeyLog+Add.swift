import OpenPGP
import Platform
import Primitives
import Transparency

/// What one call of `KeyLog.add` did.
package struct LogAdditions {
    package struct Entry {
        package let address: String
        package let key: Fingerprint
        /// The new entry's index, or nil if the log had all of the certificate already.
        package let index: Int?
        /// Whether this key is new for the address, and the log has another for it.
        package let hasConflictingKeys: Bool
    }

    package var entries: [Entry] = []
    package var skipped: [KeyFile.Skipped] = []
    /// The log's size afterwards.
    package var size: Int = 0

    /// Drops each unchanged entry whose key and address are reported elsewhere.
    fileprivate mutating func dropRepeats() {
        func name(_ entry: Entry) -> [UInt8] { entry.key.bytes + entry.address.utf8 }
        var named: Set<[UInt8]> = Set(entries.filter { $0.index != nil }.map(name))
        entries = entries.filter { $0.index != nil || named.insert(name($0)).inserted }
    }
}

/// A verified certificate, with the work done that needs no lock.
private struct PreparedCertificate: Sendable {
    let certificate: Certificate
    /// The VRF's output for each address that has a valid user ID.
    var evaluations: [String: VRF.Evaluation] = [:]

    init(_ certificate: Certificate, vrfKey: VRF.SecretKey, at time: Time) throws {
        self.certificate = certificate
        // An address with a sign in place of a letter would be listed under the address that it imitates.
        for address in certificate.validAddresses(at: time) where VRF.input(for: address) == Array(address.utf8) {
            evaluations[address] = try vrfKey.evaluate(VRF.input(for: address))
        }
    }

    /// Prepares a certificate for the addresses that it is listed under, and for no new one.
    fileprivate init(listed certificate: Certificate) { self.certificate = certificate }
}

extension KeyLog {
    /// Appends each certificate once for each of its addresses, with that user ID alone, and all in one step. News of
    /// a key, such as its revocation, also goes to the addresses that the log has it under already. What cannot be
    /// used is skipped, unless that is everything.
    package func add(_ file: KeyFile, at time: Time) throws -> LogAdditions {
        let vrfKey: VRF.SecretKey = try vrfKey()
        let threads: any Threads = Resources.system.threads
        let (certificates, skipped) = try file.verifiedCopies(threads: threads)
        var additions = LogAdditions(skipped: file.skipped + skipped)
        let allPrepared: [PreparedCertificate] = try threads.map(file.revoked(certificates)) {
            try PreparedCertificate($0, vrfKey: vrfKey, at: time)
        }
        try withWriteLock {
            try records.write {
                var appender = try Appender(to: records, noting: additions, at: time)
                for prepared in allPrepared { try appender.append(prepared) }
                try appender.appendRevocations(in: file, except: allPrepared.map(\.certificate))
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
    private final class AddressHistory {
        var evaluation: VRF.Evaluation?
        /// The latest entry of each key, which holds all that its earlier ones do.
        var latest: [KeyID: [Certificate]] = [:]
        var indices: [Int] = []
        /// The address, once an entry has been appended for it.
        var grownAddress: String?
        /// The size of all its certificates, in bytes.
        var totalSize: Int = 0

        func certificate(_ key: Fingerprint) -> Certificate? { latest[key.keyID]?.first { $0.fingerprint == key } }

        func add(_ certificate: Certificate, at index: Int, size: Int) {
            let key = certificate.fingerprint
            latest[key.keyID] = latest[key.keyID, default: []].filter { $0.fingerprint != key } + [certificate]
            indices.append(index)
            totalSize += size
        }
    }

    private(set) var tree: GrowingTree
    private(set) var additions: LogAdditions
    private let records: LogRecords
    private let time: Time
    private var histories: [[UInt8]: AddressHistory] = [:]

    init(to records: LogRecords, noting additions: LogAdditions, at time: Time) throws {
        self.time = time
        self.records = records
        self.additions = additions
        tree = try GrowingTree(continuing: records, size: records.size())
    }

    mutating func append(_ prepared: PreparedCertificate) throws {
        let key = prepared.certificate.fingerprint
        let listedUnder: [String] = try records.addresses(of: key.keyID)
        // Key IDs can collide, so being listed under an address takes the whole fingerprint.
        let entries: [Certificate] = try listedUnder.compactMap { try history(of: $0).certificate(key) }
        let waiting: [Signature] = try records.waitingRevocations(of: key)
        let whole: Certificate = prepared.certificate.merging(entries).adding(revocations: waiting) { _ in nil }
        try keepRevocations(of: prepared.certificate, beside: waiting)

        let valid: Set<String> = Set(
            waiting.isEmpty ? Array(prepared.evaluations.keys) : whole.validAddresses(at: time))
        let parts: [[UInt8]: Certificate] = whole.split { $0.address.map(VRF.input) }
        var newAddresses: [String] = []

        let before: Int = additions.entries.count
        for address in (prepared.evaluations.keys + listedUnder).unique.sorted() {
            let history: AddressHistory = try history(of: address)
            let older: Certificate? = history.certificate(key)
            // A new address needs a valid user ID. An address that the key is listed under gets its news in any case.
            let isListed: Bool = older != nil
            guard isListed || valid.contains(address),
                let evaluation = prepared.evaluations[address] ?? (isListed ? history.evaluation : nil),
                let part = parts[VRF.input(for: address)]
            else { continue }
            let hasConflictingKeys: Bool = !isListed && !history.indices.isEmpty
            let merged: Certificate = part.reduced { $0.hasAddress(address) }.withoutUnrelatedRevocations
            let bytes: Block = merged.essentialPackets.encoded
            var index: Int?
            if older?.packetIdentities != merged.packetIdentities {
                try merged.checkLimits()
                guard history.indices.count < KeyAnswer.mostEntries,
                    history.totalSize + bytes.count <= KeyAnswer.certificateLimit
                else { throw LogError.addressFull(address) }
                let opening = Opening([UInt8](revealing: bytes))
                let appended: Int = try records.append(opening, evaluation, to: &tree)
                if !isListed { newAddresses.append(address) }
                index = appended
                history.evaluation = evaluation
                history.grownAddress = address
                history.add(merged, at: appended, size: bytes.count)
            }
            additions.entries.append(
                .init(address: address, key: key, index: index, hasConflictingKeys: hasConflictingKeys))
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
            for entry in certificates.joined() where tried.insert(entry.fingerprint).inserted {
                let certificate: Certificate = try entry.applying(index)
                let found: Set<[UInt8]> = offered.intersection(contents(of: certificate))
                if !found.isSubset(of: held[entry.fingerprint, default: []].flatMap(contents)) {
                    try append(PreparedCertificate(listed: certificate))
                }
                verified.formUnion(certificate.verifiedRevocations.map(\.content))
                used.formUnion(found)
            }
        }
        for keyID in loose.compactMap(\.issuer?.keyID).unique {
            try revoke(records.addresses(of: keyID).flatMap { try history(of: $0).latest[keyID] ?? [] })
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
        for history in histories.values {
            guard let address = history.grownAddress, let evaluation = history.evaluation else { continue }
            try records.save(LogRecords.Listing(evaluation: evaluation, indices: history.indices), of: address)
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

    private mutating func history(of address: String) throws -> AddressHistory {
        let name: [UInt8] = VRF.input(for: address)
        if let history = histories[name] { return history }
        let listing: LogRecords.Listing? = try records.listing(of: address)
        let history = AddressHistory()
        history.evaluation = listing?.evaluation
        for index in listing?.indices ?? [] {
            let bytes = Block(try records.opening(index).certificate)
            history.add(try Certificate(authenticated: bytes), at: index, size: bytes.count)
        }
        histories[name] = history
        return history
    }
}

extension Certificate {
    fileprivate var packetIdentities: Set<[UInt8]> { Set(essentialPackets.map(\.identity)) }
}
