import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing

// What is kept of a stranger's answer.

/// What a source has published. The self-signatures have been verified, and any secret that came along is gone.
package struct Publication {
    var certificates: [Certificate] = []
    /// Every revocation in the answer. Some keyservers serve nothing else for a revoked key.
    var revocations: [Signature] = []

    var isEmpty: Bool { certificates.isEmpty && revocations.isEmpty }
}

extension HTTPClient {
    func publication(at url: String) throws -> Publication {
        let response: HTTPResponse = try get(url, limit: 4 << 20)
        guard let body = try response.found(), !body.isEmpty else { return Publication() }
        do {
            var file = KeyFile()
            try file.read(InputReader(MemorySource(body), threads: Resources.system.threads) { _ in })
            var publication = Publication(revocations: file.allRevocations)
            var failure: (any Error)?
            for parsed in file.certificates {
                do {
                    publication.certificates.append(try parsed.verified())
                } catch {
                    failure = failure ?? error
                }
            }
            guard !publication.isEmpty else { throw failure ?? OpenPGPError.noKeysInInput }
            publication.certificates = try file.revoked(publication.certificates)
            return publication
        } catch {
            throw DiscoveryError.unreadableAnswer(host: WebURL.host(of: response.url), error)
        }
    }
}

extension Keyring {
    /// Asks `source`, and at once stores the revocations in its answer that concern stored keys. They prove themselves,
    /// so they count whatever the caller makes of the rest. `revoked` reports them. A stored key that the answer
    /// revokes is among `offer`, even if only its revocation came.
    func ask(_ source: any KeySource, for target: LookupTarget) throws -> (offer: [Certificate], revoked: ImportReport)
    {
        let publication: Publication = try source.publication(for: target)
        let revoked: [Certificate] = try read { try $0.keys(revokedBy: publication, target) } ?? []
        // A revoker may be named on a user ID that the caller will drop, so the store's keys are tried now.
        let checked: [Certificate]? = try read { store in try publication.certificates.map { try $0.applying(store) } }
        let offer: [Certificate] = ((checked ?? publication.certificates) + revoked).joined()
        if offer.isEmpty, !publication.isEmpty {
            guard case .fingerprint(let fingerprint) = target, try read({ try $0.key(fingerprint) }) == nil,
                case let early = publication.revocations.filter({ $0.issuer?.matches(fingerprint) ?? false }),
                !early.isEmpty
            else { throw DiscoveryError.wrongKey(target, source: source.name) }
            try write { transaction in
                for revocation in early { try transaction.keep(.revocation(revocation)) }
            }
            throw KeyringError.revocationOfUnknownKey(.fingerprint(fingerprint))
        }
        guard !revoked.isEmpty else { return (offer, ImportReport(skipped: [])) }
        let report: ImportReport = try write { transaction in
            let stored: [Certificate] = try revoked.filter { try transaction.key($0.fingerprint) != nil }
            return try Merger(transaction, at: .now).merge(stored)
        }
        return (offer, report)
    }
}

extension Snapshot {
    /// The stored certificates for which `publication` has a new revocation, or has one without the key.
    fileprivate func keys(revokedBy publication: Publication, _ target: LookupTarget) throws -> [Certificate] {
        let index = RevocationIndex(publication.revocations, keys: [], for: publication.certificates)
        let copies: [Fingerprint: [Certificate]] = Dictionary(grouping: publication.certificates, by: \.fingerprint)
        let makers: [KeyID] = publication.revocations.compactMap(\.issuer?.keyID).unique
        let served: Set<[UInt8]> = Set(publication.revocations.map(\.content))
        let asked: [Fingerprint] =
            switch target {
            case .fingerprint(let fingerprint): [fingerprint]
            case .address(let address): try fingerprints(.address(address))
            }
        let concerned: [Fingerprint] =
            try asked + publication.certificates.map(\.fingerprint) + makers.flatMap { try fingerprints(.keyID($0)) }
        return try concerned.unique.compactMap(key).map(\.certificate).compactMap { stored in
            let copy: Certificate? = try copies[stored.fingerprint]?.first?.applying(index, self)
            let updated: Certificate = try (copy.map(stored.adding(revocationsOf:)) ?? stored).applying(index, self)
            let isNews: Bool =
                updated.verifiedRevocations.count > stored.verifiedRevocations.count
                || updated.uncheckedRevocations.count > stored.pendingRevocations.count
            guard isNews || copy == nil else { return nil }
            let bare: [Signature] = asked.contains(stored.fingerprint) ? index.unplaced : []
            let kept: Certificate = updated.with(pending: updated.pendingRevocations + bare).reduced { _ in true }
            let isServed: Bool = (kept.verifiedRevocations + kept.pendingRevocations).contains {
                served.contains($0.content)
            }
            return isNews || isServed ? kept : nil
        }
    }
}
