import Keyring
import OpenPGP
import Primitives

extension Keyring {
    /// The most keys that are taken for one address. Storing each key means going through those before it.
    private static let mostKeysForAddress: Int = 100

    /// Stores the key from the first of `sources` that has it, and names that source. `passedOver` hears of each
    /// source that gave nothing before the next is asked, with its error if it had one.
    package func fetch(
        _ target: LookupTarget, from sources: [any KeySource], acceptingChange: Bool,
        passedOver: (any KeySource, (any Error)?) -> Void
    ) throws -> (source: String, report: ImportReport) {
        let sources: [any KeySource] = sources.filter { $0.canLookUp(target) }
        guard !sources.isEmpty else { throw DiscoveryError.nowhereToAsk(target) }
        // A source that was out of order may well have the key, which "not found" would deny.
        var firstError: (any Error)?
        var report = ImportReport()
        for (position, source) in sources.enumerated() {
            let isLast: Bool = position == sources.count - 1
            var publication: Publication
            do {
                let revoked: ImportReport
                (publication, revoked) = try ask(source, for: target)
                for entry in revoked.entries where entry.change != .unchanged { report.add(entry) }
                publication.certificates = try Self.select(target, among: publication.certificates, from: source)
            } catch  where !isLast && source.mayBePassedOver(after: error) {
                passedOver(source, error)
                firstError = firstError ?? error
                continue
            }
            if !publication.certificates.isEmpty {
                let stored: ImportReport =
                    switch target {
                    case .fingerprint, .keyID: try store(publication.certificates)
                    case .address(let address):
                        try store(publication, for: address, from: source, acceptingChange: acceptingChange)
                    }
                for entry in stored.entries { report.add(entry) }
                return (source.name, report)
            }
            // A weaker source is asked next, so an empty answer must be proved where it can be.
            if !isLast { try publication.completeness?.verify() }
            if !isLast || firstError != nil { passedOver(source, nil) }
        }
        throw firstError ?? DiscoveryError.notFound(target, asked: sources.map(\.name))
    }

    /// Returns the key from the first of `sources` that has it, and stores nothing.
    package static func lookUp(_ target: LookupTarget, in sources: [any KeySource]) throws -> [Certificate] {
        let sources: [any KeySource] = sources.filter { $0.canLookUp(target) }
        guard !sources.isEmpty else { throw DiscoveryError.nowhereToAsk(target) }
        for source in sources {
            let found: [Certificate] = try select(
                target, among: source.publication(for: target).certificates, from: source)
            guard found.isEmpty else { return found }
        }
        throw DiscoveryError.notFound(target, asked: sources.map(\.name))
    }

    /// Returns the keys that were asked for. For an address, each has the user IDs with that address and no others.
    private static func select(_ target: LookupTarget, among offered: [Certificate], from source: any KeySource) throws
        -> [Certificate]
    {
        let wanted: [Certificate] =
            switch target {
            case .address(let address): offered.claiming(address)
            case .fingerprint(let fingerprint): offered.named(fingerprint).map { [$0] } ?? []
            case .keyID(let keyID):
                offered.flatMap(\.keys).map(\.fingerprint).filter { $0.keyID == keyID }.unique.prefix(2).compactMap(
                    offered.named)
            }
        guard offered.isEmpty || !wanted.isEmpty else { throw DiscoveryError.wrongKey(target, source: source.name) }
        guard wanted.count <= (target.isAddress ? mostKeysForAddress : 1) else {
            throw DiscoveryError.severalKeys(target, source: source.name, wanted.map(\.fingerprint))
        }
        return wanted
    }

    private func store(_ certificates: [Certificate]) throws -> ImportReport {
        try write { transaction in
            let report: ImportReport = try Merger(transaction, at: now).merge(certificates)
            if let refused = report.skipped.first { throw refused.error }
            return report
        }
    }

    /// Applies what `AddressOffer.decide` says, in one transaction.
    private func store(
        _ publication: Publication, for typedAddress: String, from source: any KeySource, acceptingChange: Bool
    ) throws -> ImportReport {
        let address: String = UserID.folded(typedAddress)
        let time: Time = now
        let offer = AddressOffer(publication, for: address, at: time)
        func ambiguity(_ keys: [Fingerprint]) -> DiscoveryError {
            .severalKeys(.address(typedAddress), source: source.name, keys)
        }

        // A fetch that stores nothing must not make a store.
        if try session.store() == nil,
            case .ambiguous(let keys) = offer.decide(given: AddressOffer.Stored(), acceptingChange: acceptingChange)
        {
            throw ambiguity(keys)
        }
        // A refusal is returned from the transaction, because throwing it would undo the updates.
        let result: Result<ImportReport, DiscoveryError> = try write { transaction in
            func merge(_ keys: [Fingerprint]) throws -> [ImportReport.Entry] {
                try keys.flatMap { key in publication.certificates.filter { $0.fingerprint == key } }
                    .map { try transaction.merge(PendingImport(certificate: $0), at: time) }
            }
            let firstUse: FirstUse? = try publication.firstUse.flatMap { try transaction.row($0.rowKey) }
            let stored = try AddressOffer.Stored(
                keys: transaction.fingerprints(.address(address)), holder: transaction.holder(of: address),
                firstUse: firstUse?.keys)

            switch offer.decide(given: stored, acceptingChange: acceptingChange) {
            case .ambiguous(let keys):
                return .failure(ambiguity(keys))
            case .refuseChange(let keys, let old, let new):
                _ = try merge(keys)
                return .failure(.keyChanged(address: address, old: old, new: new))
            case .accept(let keys, let holders):
                let entries: [ImportReport.Entry] = try merge(keys)
                // The store may hold a revocation that the source has left out.
                let usableHolder: Fingerprint? = holders.first { holder in
                    entries.contains { $0.key.fingerprint == holder && $0.key.certificate.serves(address, at: time) }
                }
                if let newHolder = usableHolder ?? holders.first { try transaction.bind(address, to: newHolder) }
                if let use = publication.firstUse, use.encoded != firstUse?.encoded { try transaction.put(use) }
                let holder: Fingerprint? = try transaction.holder(of: address)
                return .success(ImportReport(entries, for: address, heldBy: holder, isFirstUse: stored.keys.isEmpty))
            }
        }
        return try result.get()
    }

    /// Merges what `sources` have for a stored key: renewals, subkeys and revocations, but no other key and no new
    /// user ID. All are asked whatever another did, since a revocation may have reached only one and proves itself.
    /// A source's errors are reported in the result; only the store's own errors are thrown.
    package func refresh(_ key: StoredKey, from sources: [any KeySource]) throws -> RefreshResult {
        var result = RefreshResult(key: key)
        var copies: [Certificate] = []
        var hasNewRevocation = false
        for source in sources {
            for target in Self.targets(for: key, at: source) {
                do {
                    let (publication, revoked) = try ask(source, for: target)
                    let changed: [ImportReport.Entry] = revoked.entries.filter { $0.change != .unchanged }
                    if changed.contains(where: { $0.key.fingerprint == key.fingerprint }) { hasNewRevocation = true }
                    let offered: [Certificate] = publication.certificates
                    let ownCopies: [Certificate] = offered.filter { $0.fingerprint == key.fingerprint }
                    copies += ownCopies
                    if case .address(let address) = target {
                        result.conflictingKeys += try unknownKeys(among: offered, for: address).map { (address, $0) }
                    } else if ownCopies.isEmpty, !offered.isEmpty {
                        throw DiscoveryError.wrongKey(target, source: source.name)
                    }
                } catch {
                    result.errors.append(error)
                    if source.mayBePassedOver(after: error) { continue }
                    result.hasFailedSource = true
                    break
                }
            }
        }
        guard let copy = copies.joined().first else { return result }
        let entry: ImportReport.Entry? = try write { transaction in
            // The key may have been deleted while the sources were asked.
            guard let stored = try transaction.key(key.fingerprint) else { return nil }
            let update: Certificate = copy.reduced(toUserIDs: stored.certificate.userIDs.contains)
            return try transaction.merge(PendingImport(certificate: update), at: now)
        }
        result.key = entry?.key ?? key
        result.change = hasNewRevocation ? .updated : entry?.change
        return result
    }

    /// Returns the key's fingerprint if the source can look that up, since it gives no address away.
    private static func targets(for key: StoredKey, at source: any KeySource) -> [LookupTarget] {
        if source.canLookUp(.fingerprint(key.fingerprint)) { return [.fingerprint(key.fingerprint)] }
        return key.certificate.addresses.map(LookupTarget.address).filter(source.canLookUp)
    }

    /// Returns the unrevoked keys that claim `address` and are not stored for it.
    private func unknownKeys(among offered: [Certificate], for address: String) throws -> [Fingerprint] {
        let known: [Fingerprint] = try read { try $0.fingerprints(.address(address)) } ?? []
        return offered.claiming(address).filter { $0.revocation == nil }.map(\.fingerprint)
            .filter { !known.contains($0) }
    }
}

extension AddressOffer {
    fileprivate init(_ publication: Publication, for address: String, at time: Time) {
        sourceVouchesForAddress = publication.vouchesForAddresses
        loggedKeys = publication.firstUse?.keys ?? []
        keys = publication.certificates.map {
            Key(
                fingerprint: $0.fingerprint, created: $0.primaryKey.created, isRevoked: $0.revocation != nil,
                isUsable: $0.serves(address, at: time))
        }
    }
}

extension ImportReport {
    /// Reports `entries` with their disputes as they stand now that `address` is bound.
    fileprivate init(_ entries: [Entry], for address: String, heldBy holder: Fingerprint?, isFirstUse: Bool) {
        self.init()
        for var entry in entries {
            if entry.key.fingerprint == holder {
                entry.disputes = []
            } else if !entry.disputes.isEmpty || (isFirstUse && holder != nil) {
                entry.disputes = [(address, holder)]
            }
            add(entry)
        }
    }
}

/// What the sources had for one stored key.
package struct RefreshResult: Sendable {
    package enum Outcome: String, CaseIterable, Sendable {
        case updated, unchanged, unpublished, failed
    }

    /// The key after the refresh.
    package fileprivate(set) var key: StoredKey
    package fileprivate(set) var errors: [any Error] = []
    /// The keys that are published for its addresses, and are not stored for them.
    package fileprivate(set) var conflictingKeys: [(address: String, key: Fingerprint)] = []
    /// What storing the published copies did, or nil if no source had one.
    fileprivate var change: ImportReport.Entry.Change?
    fileprivate var hasFailedSource: Bool = false

    /// Whether news may have been missed. Most domains have no directory, so once another source has the key, an
    /// error that may be passed over does not count.
    package var isIncomplete: Bool { hasFailedSource || (!errors.isEmpty && change == nil) }

    package var outcome: Outcome {
        if change == .updated { return .updated }
        if isIncomplete { return .failed }
        return change == nil ? .unpublished : .unchanged
    }
}
