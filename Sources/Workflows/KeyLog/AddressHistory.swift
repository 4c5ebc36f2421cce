import OpenPGP
import Primitives
import Transparency

/// What a log has for one address.
final class AddressHistory {
    let address: String
    private(set) var evaluation: VRF.Evaluation?
    private(set) var bindings: Bindings<Fingerprint> = Bindings()
    /// The latest certificate of each key, which holds all that its earlier ones do.
    private(set) var latest: [KeyID: [Certificate]] = [:]
    /// The size of all its entries, in bytes.
    private(set) var totalSize: Int = 0
    private var entries: [(index: Int, key: Fingerprint, isWithdrawal: Bool)] = []
    private var hasGrown: Bool = false
    private let records: LogRecords

    init(of address: String, in records: LogRecords) throws {
        self.address = address
        self.records = records
        let listing: LogRecords.Listing? = try records.listing(of: address)
        evaluation = listing?.evaluation
        for index in listing?.indices ?? [] {
            let opening: Opening = try records.opening(index)
            note(try EntryContent(opening), at: index, size: opening.content.count)
        }
    }

    var count: Int { entries.count }

    func certificate(_ key: Fingerprint) -> Certificate? { latest[key.keyID]?.first { $0.fingerprint == key } }

    /// Appends an entry, and returns its index.
    func append(_ content: EntryContent, under evaluation: VRF.Evaluation, to tree: inout GrowingTree) throws -> Int {
        let opening: Opening = content.opening()
        if case .certificate = content {
            guard count < KeyAnswer.mostEntries, totalSize + opening.content.count <= KeyAnswer.certificateLimit else {
                throw LogError.addressFull(address)
            }
        }
        let index: Int = try records.append(opening, evaluation, to: &tree)
        self.evaluation = evaluation
        hasGrown = true
        note(content, at: index, size: opening.content.count)
        return index
    }

    /// Saves the listing if it has grown, which must happen before the transaction ends.
    func save() throws {
        guard hasGrown, let evaluation else { return }
        let withdrawn: [Int] = entries.filter { $0.isWithdrawal || bindings.withdrawn.contains($0.key) }.map(\.index)
        try records.save(
            LogRecords.Listing(evaluation: evaluation, indices: entries.map(\.index), withdrawn: withdrawn), of: address
        )
    }

    private func note(_ content: EntryContent, at index: Int, size: Int) {
        let key: Fingerprint = content.key
        totalSize += size
        switch content {
        case .certificate(let certificate):
            latest[key.keyID] = latest[key.keyID, default: []].filter { $0.fingerprint != key } + [certificate]
            bindings.list(key)
            entries.append((index, key, isWithdrawal: false))
        case .withdrawal:
            bindings.withdraw(key)
            entries.append((index, key, isWithdrawal: true))
        }
    }
}

/// What an entry says of its address.
package enum EntryContent {
    case certificate(Certificate)
    case withdrawal(Fingerprint)

    /// Reads an entry from the log's own database, which was verified before it went in.
    init(_ opening: Opening) throws {
        self =
            try opening.withdrawnKey.flatMap(Fingerprint.init).map(Self.withdrawal)
            ?? .certificate(Certificate(authenticated: Block(opening.content)))
    }

    package var key: Fingerprint {
        switch self {
        case .certificate(let certificate): certificate.fingerprint
        case .withdrawal(let key): key
        }
    }

    fileprivate func opening() -> Opening {
        switch self {
        case .certificate(let certificate): Opening([UInt8](revealing: certificate.essentialPackets.encoded))
        case .withdrawal(let key): Opening(withdrawing: key.bytes)
        }
    }
}
