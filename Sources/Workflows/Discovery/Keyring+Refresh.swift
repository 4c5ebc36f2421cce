import Keyring
import OpenPGP
import Primitives

extension Keyring {
    /// Refreshes each key in turn, and passes its result to `report`.
    package func refresh(_ keys: [StoredKey], from sources: [any KeySource], report: (RefreshResult) -> Void) throws
        -> [RefreshResult]
    {
        // A random order tells a server nothing, such as which keys are the user's own.
        let shuffled: [StoredKey] = keys.shuffled()
        for source in sources { source.expect(shuffled.flatMap { Self.targets(for: $0, at: source) }) }
        return try shuffled.map { key in
            let result: RefreshResult = try refresh(key, from: sources)
            report(result)
            return result
        }
    }

    /// Merges what `sources` have for a stored key: renewals, subkeys and revocations, but no other key and no new
    /// user ID. All are asked whatever another did, since a revocation may have reached only one and proves itself.
    /// A source's errors are reported in the result; only the store's own errors are thrown.
    func refresh(_ key: StoredKey, from sources: [any KeySource]) throws -> RefreshResult {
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
                        if publication.firstUse?.withdrawn.contains(key.fingerprint) == true {
                            result.withdrawals.append(.withdrawn(address: address, source: source.name))
                        }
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
        guard !copies.isEmpty || hasNewRevocation else { return result }
        let entry: ImportReport.Entry? = try update(key.fingerprint, with: copies)
        result.key = try read { try $0.key(key.fingerprint) } ?? key
        result.change = hasNewRevocation ? .updated : entry?.change
        return result
    }

    /// Merges the copies of a stored key that are among `certificates`, without any new user ID.
    func update(_ key: Fingerprint, with certificates: [Certificate]) throws -> ImportReport.Entry? {
        guard let copy = certificates.filter({ $0.fingerprint == key }).joined().first else { return nil }
        return try write { transaction in
            // The key may have been deleted while the sources were asked.
            guard let stored = try transaction.key(key) else { return nil }
            let update: Certificate = copy.reduced(toUserIDs: stored.certificate.userIDs.contains)
            return try transaction.merge(PendingImport(certificate: update), at: now)
        }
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
    /// The addresses from which a log has withdrawn it.
    package fileprivate(set) var withdrawals: [DiscoveryError] = []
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
