import Keyring
import OpenPGP
import Primitives
import Sealing

/// What asking after one stored key has brought.
package struct RefreshResult: Sendable {
    package enum Outcome: String, CaseIterable, Sendable {
        case updated, unchanged, unpublished, failed
    }

    /// As it is now.
    package fileprivate(set) var key: StoredKey
    package fileprivate(set) var errors: [any Error] = []
    /// Keys that are published for its addresses, and are not stored for them.
    package fileprivate(set) var rivals: [(address: String, key: Fingerprint)] = []
    fileprivate var change: ImportReport.Entry.Change?
    fileprivate var hasFailedSource: Bool = false

    /// Whether news may have been missed. Most domains have no directory, so once another source has the key, an
    /// error that may be passed over does not count.
    package var isIncomplete: Bool { hasFailedSource || !errors.isEmpty && change == nil }

    package var outcome: Outcome {
        change == .updated ? .updated : isIncomplete ? .failed : change == nil ? .unpublished : .unchanged
    }
}

extension Keyring {
    /// Merges what `sources` have for a stored key: renewals, subkeys and revocations, but no other key and no new
    /// user ID. All are asked whatever another did, since a revocation may have reached only one and proves itself.
    /// What a source fails with is reported in the result; only the store's own errors are thrown.
    package func refresh(_ key: StoredKey, from sources: [any KeySource]) throws -> RefreshResult {
        var result = RefreshResult(key: key)
        var copies: [Certificate] = []
        var isRevoked: Bool = false
        for source in sources {
            for target in Self.questions(about: key, for: source) {
                do {
                    let (offer, revoked) = try ask(source, for: target)
                    isRevoked =
                        isRevoked
                        || revoked.entries.contains { $0.key.fingerprint == key.fingerprint && $0.change != .unchanged }
                    copies += offer.filter { $0.fingerprint == key.fingerprint }
                    result.rivals += try rivals(in: offer, for: target, source: source, of: key)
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
            // It may have been deleted while the sources were asked.
            try transaction.key(key.fingerprint).map {
                try transaction.store(copy.reduced(toUserIDs: $0.certificate.userIDs.contains))
            }
        }
        result.key = entry?.key ?? key
        result.change = isRevoked ? .updated : entry?.change
        return result
    }

    /// A fingerprint where that will do, since it gives no address away.
    private static func questions(about key: StoredKey, for source: any KeySource) -> [LookupTarget] {
        let exact: LookupTarget = .fingerprint(key.fingerprint)
        return source.takes(exact) ? [exact] : key.certificate.addresses.map(LookupTarget.address).filter(source.takes)
    }

    private func rivals(in offer: [Certificate], for target: LookupTarget, source: any KeySource, of key: StoredKey)
        throws
        -> [(address: String, key: Fingerprint)]
    {
        guard case .address(let address) = target else {
            guard offer.isEmpty || offer.contains(where: { $0.fingerprint == key.fingerprint }) else {
                throw DiscoveryError.wrongKey(target, source: source.name)
            }
            return []
        }
        let known: [Fingerprint] = try read { try $0.fingerprints(.address(address)) } ?? []
        return offer.claiming(address).filter { !known.contains($0.fingerprint) && $0.revocation == nil }
            .map { (address, $0.fingerprint) }
    }
}
