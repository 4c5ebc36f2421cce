import Primitives
import Store

/// A domain that is open within one transaction: its rows, and its index from terms to rows.
///
/// In a bucket of rows, a row's entry is its digest, then the number of each index bucket that mentions it.
/// In a bucket of the index, a row's entry is the IDs of those of its terms that fall there.
final class DomainTable {
    let domain: Domain
    private let records: SealedRecords
    private let manifest: Manifest
    private var isChanged: Bool

    /// Opens the table whose manifest has `manifestDigest`, or makes an empty one if that is nil.
    init(_ domain: Domain, in database: Database, masterKey: MasterKey, manifestDigest: [UInt8]?) throws {
        self.domain = domain
        records = try SealedRecords(of: domain, in: database, masterKey: masterKey)
        manifest = try Manifest(of: domain, in: records, digest: manifestDigest)
        isChanged = manifestDigest == nil
    }

    /// Opens the table of a domain whose manifest is lost. Only `salvage` may use it.
    convenience init(withoutManifest domain: Domain, in database: Database, masterKey: MasterKey) throws {
        try self.init(domain, in: database, masterKey: masterKey, manifestDigest: nil)
        try manifest.assumeStoredBuckets()
    }

    func contains(_ key: [UInt8]) throws -> Bool {
        try manifest.bucket(.rows(records.id(.row, key)[0]))[key] != nil
    }

    func value(for key: [UInt8]) throws -> Block? {
        let id: [UInt8] = try records.id(.row, key)
        return try manifest.bucket(.rows(id[0]))[key].map { entry in
            try records.read(id, digest: entry.prefix(SealedRecords.digestSize), as: .row(domain, key: key))
        }
    }

    func keys() throws -> [[UInt8]] {
        try (0...255).flatMap { try manifest.bucket(.rows($0)).entries.keys }.sorted(by: precedes)
    }

    func keys(indexedBy term: [UInt8]) throws -> [[UInt8]] {
        let id: [UInt8] = try records.id(.term, term)
        let matches = try manifest.bucket(.index(id[0])).entries.filter { _, ids in
            stride(from: 0, to: ids.count, by: id.count).contains { ids[$0...].starts(with: id) }
        }
        return matches.keys.sorted(by: precedes)
    }

    func put(_ value: Block, for key: [UInt8], terms: [[UInt8]]) throws {
        var termIDs: [UInt8: [UInt8]] = [:]
        for termID in try Set(terms).map({ try records.id(.term, $0) }) { termIDs[termID[0], default: []] += termID }
        try put(value, for: key, termIDs: termIDs)
    }

    /// Moves every row to `successor`, converted by `renew`, and removes all of this table's records.
    func move(to successor: DomainTable, renew: (_ key: [UInt8], _ value: Block) throws -> Block) throws {
        for key in try keys() {
            guard let value = try value(for: key) else { continue }
            let termIDs = try termIDs(of: key)
            try records.remove(records.id(.row, key))
            try successor.put(renew(key, value), for: key, termIDs: termIDs)
        }
        try manifest.removeRecords()
    }

    /// Copies the rows and index terms that can be read to `successor`, and notes the rest in `report`.
    ///
    /// A row whose bucket is lost is still found if the index, `expected` or `possible` has its key. It is
    /// authenticated, but nothing shows that it is the latest version. A row that is only possible may be absent.
    func salvage(
        to successor: DomainTable, expecting expected: [[UInt8]], trying possible: [[UInt8]],
        into report: inout DamageReport, renew: ([UInt8], Block) throws -> Block
    ) throws {
        var digests: [[UInt8]: [UInt8]] = [:]
        var termIDs: [[UInt8]: [UInt8: [UInt8]]] = [:]
        var readBuckets: Set<UInt8> = []
        for slot in Manifest.Slot.all where manifest.isStored(slot) {
            guard let bucket = try report.attempt({ try manifest.bucket(slot) }) else { continue }
            switch slot {
            case .rows(let number):
                readBuckets.insert(number)
                for (key, entry) in bucket.entries { digests[key] = Array(entry.prefix(SealedRecords.digestSize)) }
            case .index(let number):
                for (key, ids) in bucket.entries { termIDs[key, default: [:]][number] = ids }
            }
        }
        for key in Set(termIDs.keys).union(expected) {
            let id = try records.id(.row, key)
            if !readBuckets.contains(id[0]) { digests[key] = try records.storedDigest(of: id) ?? [] }
        }
        for key in possible where digests[key] == nil {
            let id = try records.id(.row, key)
            // An intact manifest proves that a bucket is empty, so a removed row cannot be put back there.
            let mayBeListed = manifest.isStored(.rows(id[0])) || report.damaged.contains(.manifest(domain))
            if mayBeListed, !readBuckets.contains(id[0]) { digests[key] = try records.storedDigest(of: id) }
        }
        for (key, digest) in digests.sorted(by: { precedes($0.key, $1.key) }) {
            let value = try report.attempt {
                try renew(key, records.read(records.id(.row, key), digest: digest, as: .row(domain, key: key)))
            }
            if let value { try successor.put(value, for: key, termIDs: termIDs[key] ?? [:]) }
        }
    }

    /// Returns the key of some row without reading every bucket, or nil if there are no rows.
    func anyKey() throws -> [UInt8]? {
        try (0...255).map(Manifest.Slot.rows).first(where: manifest.isStored)
            .flatMap { try manifest.bucket($0).entries.keys.first }
    }

    /// Returns a row's entry in each index bucket that mentions it.
    private func termIDs(of key: [UInt8]) throws -> [UInt8: [UInt8]] {
        let entry = try manifest.bucket(.rows(records.id(.row, key)[0]))[key] ?? []
        var termIDs: [UInt8: [UInt8]] = [:]
        for number in entry.dropFirst(SealedRecords.digestSize) {
            termIDs[number] = try manifest.bucket(.index(number))[key]
        }
        return termIDs
    }

    /// `termIDs` has the row's entry for each index bucket.
    private func put(_ value: Block, for key: [UInt8], termIDs: [UInt8: [UInt8]]) throws {
        let id: [UInt8] = try records.id(.row, key)
        // All that can fail comes before the first change to a bucket.
        let rows: Manifest.Bucket = try manifest.bucket(.rows(id[0]))
        let stale: [Manifest.Bucket] = try indexBuckets(named: rows[key])
        let fresh: [(Manifest.Bucket, [UInt8])] = try termIDs.map { (try manifest.bucket(.index($0.key)), $0.value) }
        rows[key] = try records.write(value, as: id) + termIDs.keys
        for bucket in stale { bucket[key] = nil }
        for (bucket, ids) in fresh { bucket[key] = ids }
        isChanged = true
    }

    func remove(_ key: [UInt8]) throws {
        let id: [UInt8] = try records.id(.row, key)
        let rows: Manifest.Bucket = try manifest.bucket(.rows(id[0]))
        guard let entry = rows[key] else { return }
        let stale: [Manifest.Bucket] = try indexBuckets(named: entry)
        try records.remove(id)
        for bucket in stale + [rows] { bucket[key] = nil }
        isChanged = true
    }

    /// Writes what has changed, and returns the manifest's new digest if anything has.
    func save() throws -> [UInt8]? { isChanged ? try manifest.save() : nil }

    /// Reads every bucket and has `checkRow` read every row. It continues past damage.
    func check(into report: inout DamageReport, checkRow: ([UInt8]) throws -> Void) throws {
        for slot in Manifest.Slot.all where manifest.isStored(slot) {
            guard let bucket = try report.attempt({ try manifest.bucket(slot) }), case .rows = slot else { continue }
            for key in bucket.entries.keys.sorted(by: precedes) { try report.attempt { try checkRow(key) } }
        }
    }

    private func indexBuckets(named rowEntry: [UInt8]?) throws -> [Manifest.Bucket] {
        try (rowEntry ?? []).dropFirst(SealedRecords.digestSize).map { try manifest.bucket(.index($0)) }
    }

    private func precedes(_ left: [UInt8], _ right: [UInt8]) -> Bool { left.lexicographicallyPrecedes(right) }
}
