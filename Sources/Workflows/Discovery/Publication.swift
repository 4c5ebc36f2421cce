import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing

/// What a source has published. The self-signatures have been verified, and any secret that came along is gone.
package struct Publication {
    var certificates: [Certificate] = []
    /// Every revocation in the answer. Some keyservers serve nothing else for a revoked key.
    var revocations: [Signature] = []
    /// Whether the source checks who may publish under an address. On a keyserver, anyone may.
    var vouchesForAddresses: Bool = false
    /// The record to keep of a log's answer if its keys are taken.
    var firstUse: FirstUse?
    /// A log's claim that it has no other keys, which its whole tree can prove.
    var completeness: CompletenessClaim?

    var isEmpty: Bool { certificates.isEmpty && revocations.isEmpty }
}

extension HTTPClient {
    /// Returns the keys at `url`, or an empty publication if the server has no such file.
    func publication(at url: String) throws -> Publication {
        let response: HTTPResponse = try get(url, limit: 4 << 20)
        guard let body = try response.bodyIfFound(), !body.isEmpty else { return Publication() }
        do {
            var file = KeyFile()
            try file.read(InputReader(MemorySource(body), threads: Resources.system.threads) { _ in })
            var publication = Publication(revocations: file.allRevocations)
            var firstError: (any Error)?
            for parsed in file.certificates {
                do {
                    publication.certificates.append(try parsed.verified())
                } catch {
                    firstError = firstError ?? error
                }
            }
            guard !publication.isEmpty else { throw firstError ?? OpenPGPError.noKeysInInput }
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
    /// revokes is added to the publication, even if only its revocation came.
    func ask(_ source: any KeySource, for target: LookupTarget) throws
        -> (publication: Publication, revoked: ImportReport)
    {
        var publication = try source.publication(for: target)
        let revoked: [Certificate] = try read { try $0.keys(revokedBy: publication, target) } ?? []
        // A revoker may be named on a user ID that the caller will drop, so the store's keys are tried now.
        let checked: [Certificate]? = try read { store in try publication.certificates.map { try $0.applying(store) } }
        publication.certificates = ((checked ?? publication.certificates) + revoked).joined()

        if publication.certificates.isEmpty, !publication.revocations.isEmpty {
            guard case .fingerprint(let fingerprint) = target, try keep(publication.revocations, ofUnknown: fingerprint)
            else { throw DiscoveryError.wrongKey(target, source: source.name) }
            throw KeyringError.revocationOfUnknownKey(.fingerprint(fingerprint))
        }
        guard !revoked.isEmpty else { return (publication, ImportReport(skipped: [])) }
        let report: ImportReport = try write { transaction in
            let stillStored: [Certificate] = try revoked.filter { try transaction.key($0.fingerprint) != nil }
            return try Merger(transaction, at: now).merge(stillStored)
        }
        return (publication, report)
    }

    /// Keeps the revocations that name `key` as their issuer until that key comes. Returns false if there are none, or
    /// if the key is stored already.
    private func keep(_ revocations: [Signature], ofUnknown key: Fingerprint) throws -> Bool {
        let issued: [Signature] = revocations.filter { $0.issuer?.matches(key) == true }
        guard try read({ try $0.key(key) }) == nil, !issued.isEmpty else { return false }
        try write { transaction in
            for revocation in issued { try transaction.keep(.revocation(revocation)) }
        }
        return true
    }
}

extension Snapshot {
    /// Returns the stored certificates for which `publication` has a new revocation, or has one without the key.
    fileprivate func keys(revokedBy publication: Publication, _ target: LookupTarget) throws -> [Certificate] {
        let index = RevocationIndex(publication.revocations, keys: [], for: publication.certificates)
        let copies: [Fingerprint: [Certificate]] = Dictionary(grouping: publication.certificates, by: \.fingerprint)
        let issuers: [KeyID] = publication.revocations.compactMap(\.issuer?.keyID).unique
        let served: Set<[UInt8]> = Set(publication.revocations.map(\.content))
        let asked: [Fingerprint] =
            switch target {
            case .fingerprint(let fingerprint): [fingerprint]
            case .address(let address): try fingerprints(.address(address))
            }
        let concerned: [Fingerprint] =
            try asked + publication.certificates.map(\.fingerprint) + issuers.flatMap { try fingerprints(.keyID($0)) }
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
