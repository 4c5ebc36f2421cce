import Primitives

/// A domain's buckets, and the digest of each. A look-up reads one bucket, which has 1/256 of the domain's rows or
/// index terms. So it can prove that something is absent, at a cost that hardly grows with the domain.
final class Manifest {
    /// The entries of the rows that fall into one bucket, by row key.
    final class Bucket {
        fileprivate(set) var entries: [[UInt8]: [UInt8]] = [:]
        fileprivate var isChanged: Bool = false

        subscript(key: [UInt8]) -> [UInt8]? {
            get { entries[key] }
            set {
                entries[key] = newValue
                isChanged = true
            }
        }
    }

    /// The position of a bucket, which is the first byte of a row's or a term's ID.
    enum Slot: Hashable {
        case rows(UInt8)
        case index(UInt8)

        static let all: [Slot] = (0...255).map(Slot.rows) + (0...255).map(Slot.index)

        fileprivate var number: Int {
            switch self {
            case .rows(let byte): Int(byte)
            case .index(let byte): 256 + Int(byte)
            }
        }

        fileprivate var digestRange: Range<Int> {
            number * SealedRecords.digestSize..<(number + 1) * SealedRecords.digestSize
        }
    }

    private static let size: Int = 2 * 256 * SealedRecords.digestSize

    private let domain: Domain
    private let records: SealedRecords
    /// The buckets' digests in order. An empty bucket has no record, and its digest is all zeros.
    private var digests: [UInt8] = [UInt8](repeating: 0, count: size)
    private var loaded: [Slot: Bucket] = [:]

    /// Reads the manifest that has `digest`, or makes that of a new domain if `digest` is nil.
    init(of domain: Domain, in records: SealedRecords, digest: [UInt8]?) throws {
        self.domain = domain
        self.records = records
        guard let digest else { return }
        digests = [UInt8](revealing: try records.read(records.id(.manifest), digest: digest, as: .manifest(domain)))
        guard digests.count == Self.size else { throw SealingError.damaged(.manifest(domain)) }
    }

    /// Rebuilds a lost manifest from the buckets that are there. Each is still authenticated when it is read, but one
    /// that is missing or old goes unnoticed.
    func assumeStoredBuckets() throws {
        for slot in Slot.all {
            if let digest = try records.storedDigest(of: id(of: slot)) {
                digests.replaceSubrange(slot.digestRange, with: digest)
            }
        }
    }

    func isStored(_ slot: Slot) -> Bool { digests[slot.digestRange].contains { $0 != 0 } }

    func bucket(_ slot: Slot) throws -> Bucket {
        if let bucket = loaded[slot] { return bucket }
        let bucket = Bucket()
        if isStored(slot) {
            let part: Part = if case .rows = slot { .rowList(domain) } else { .index(domain) }
            var fields = Fields(try records.read(id(of: slot), digest: digests[slot.digestRange], as: part))
            try reading(part) {
                while !fields.isAtEnd {
                    let key: [UInt8] = try fields.bytes()
                    bucket.entries[key] = try fields.bytes()
                }
            }
        }
        loaded[slot] = bucket
        return bucket
    }

    /// Writes the buckets that changed, then the manifest, and returns its digest.
    func save() throws -> [UInt8] {
        for (slot, bucket) in loaded where bucket.isChanged {
            digests.replaceSubrange(slot.digestRange, with: try save(bucket, as: id(of: slot)))
        }
        return try records.write(Block(digests), as: records.id(.manifest))
    }

    /// Removes the records of the manifest and the buckets. The manifest must not be used afterwards.
    func removeRecords() throws {
        for slot in Slot.all where isStored(slot) { try records.remove(id(of: slot)) }
        try records.remove(records.id(.manifest))
    }

    private func save(_ bucket: Bucket, as id: [UInt8]) throws -> [UInt8] {
        guard bucket.entries.isEmpty else {
            return try records.write(Block(Fields.join(bucket.entries.flatMap { [$0.key, $0.value] })), as: id)
        }
        try records.remove(id)
        return [UInt8](repeating: 0, count: SealedRecords.digestSize)
    }

    private func id(of slot: Slot) throws -> [UInt8] {
        try records.id(.bucket, slot.number.bigEndianBytes(2))
    }
}
