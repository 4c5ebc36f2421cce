import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing

/// What a source is asked for.
package enum LookupTarget: Equatable, Sendable, CustomStringConvertible {
    /// The address keeps the case in which it was typed.
    case address(String)
    case fingerprint(Fingerprint)
    /// Only gpg's interface asks by a key ID, which is too short to be sure of a key that comes from the network.
    case keyID(KeyID)

    package init(_ handle: KeyHandle) {
        self =
            if case .fingerprint(let fingerprint) = handle { .fingerprint(fingerprint) } else { .keyID(handle.keyID) }
    }

    /// Reads an address or a fingerprint.
    package init?(_ text: String) {
        if case .fingerprint(let fingerprint)? = KeyHandle(parsing: text) {
            self = .fingerprint(fingerprint)
        } else if UserID.isAddress(text) {
            self = .address(text)
        } else {
            return nil
        }
    }

    var isAddress: Bool { if case .address = self { true } else { false } }

    package var description: String {
        switch self {
        case .address(let address): address
        case .fingerprint(let fingerprint): fingerprint.description
        case .keyID(let keyID): keyID.description
        }
    }
}

/// A place where certificates are published.
package protocol KeySource {
    /// The name that completes "found in", such as "the keyserver keys.example.org".
    var name: String { get }
    func canLookUp(_ target: LookupTarget) -> Bool
    /// Tells the source what it is about to be asked for, in case it can ask for several at once.
    func expect(_ targets: [LookupTarget])
    /// Returns an empty publication if the source has no such key. The caller drops whatever was not asked for.
    func publication(for target: LookupTarget) throws -> Publication
    /// Returns whether a new key may be taken from a weaker source after this error. A failed proof never allows it.
    func mayBePassedOver(after error: any Error) -> Bool
}

extension KeySource {
    package func expect(_ targets: [LookupTarget]) {}
    package func mayBePassedOver(after error: any Error) -> Bool { false }
}

/// The kinds of source, the strongest first.
package enum SourceKind: String, CaseIterable, Sendable {
    case log, wkd, keyserver
}

extension Keyring {
    /// Returns the sources of one kind, or else of all kinds, in the order in which to ask them. `keyserver` takes the
    /// place of the configured keyserver. With neither, no keyserver is asked.
    package func sources(_ only: SourceKind?, keyserver: KeyserverURL?, http: any HTTPClient) throws -> [any KeySource]
    {
        try (only.map { [$0] } ?? SourceKind.allCases).flatMap { kind -> [any KeySource] in
            switch kind {
            case .log: try pinnedLogs(http: http)
            case .wkd: [WebKeyDirectory(http: http)]
            case .keyserver: try (keyserver ?? configuredKeyserver()).map { [Keyserver(url: $0, http: http)] } ?? []
            }
        }
    }

    package func configuredKeyserver() throws -> KeyserverURL? {
        guard let text = try setting(.keyserver) else { return nil }
        guard let url = KeyserverURL(text) else { throw KeyringError.unreadableSetting(Setting.keyserver.rawValue) }
        return url
    }

    /// Asks `source`, and at once stores the revocations in its answer that concern stored keys. They prove themselves,
    /// so they count whatever the caller makes of the rest. `revoked` reports them. A stored key that the answer
    /// revokes is added to the publication, even if only its revocation came.
    func ask(_ source: any KeySource, for target: LookupTarget) throws
        -> (publication: Publication, revoked: ImportReport)
    {
        var publication = try source.publication(for: target)
        let withdrawn: [Fingerprint] = publication.withdrawn.map(\.fingerprint)
        publication.certificates += publication.withdrawn
        let revoked: [Certificate] = try read { try $0.keys(revokedBy: publication, target) } ?? []
        // A revoker may be named on a user ID that the caller will drop, so the store's keys are tried now.
        let checked: [Certificate]? = try read { store in try publication.certificates.map { try $0.applying(store) } }
        publication.certificates = ((checked ?? publication.certificates) + revoked).joined()
            .filter { !withdrawn.contains($0.fingerprint) }

        if publication.certificates.isEmpty, !publication.revocations.isEmpty {
            guard case .fingerprint(let fingerprint) = target, try keep(publication.revocations, ofUnknown: fingerprint)
            else { throw DiscoveryError.wrongKey(target, source: source.name) }
            throw KeyringError.revocationOfUnknownKey(.fingerprint(fingerprint))
        }
        guard !revoked.isEmpty else { return (publication, ImportReport()) }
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

/// Why no key was taken from the network.
package enum DiscoveryError: Error, CustomStringConvertible {
    case nowhereToAsk(LookupTarget)
    case notFound(LookupTarget, asked: [String])
    case noFile(String)
    /// Neither host of a Web Key Directory was found.
    case unreachableDomain(String)
    /// The source has too many keys to store, or to choose among.
    case severalKeys(LookupTarget, source: String, [Fingerprint])
    /// The address leads to `old`, and the source offers `new`.
    case keyChanged(address: String, old: [Fingerprint], new: [Fingerprint])
    /// A log's operator has taken the address from its key.
    case withdrawn(address: String, source: String)
    /// Keys came, but none that was asked for.
    case wrongKey(LookupTarget, source: String)
    case unreadableAnswer(host: String, any Error)

    package var description: String {
        switch self {
        case .nowhereToAsk(let target): "there is nowhere to ask for \(target)"
        case .notFound(let target, let asked): "no key for \(target) is in \(asked.joined(separator: " or "))"
        case .noFile(let url): "there is no key at \(url)"
        case .unreachableDomain(let domain): "cannot reach \(domain) to ask its Web Key Directory"
        case .severalKeys(let target, let source, let keys): "\(source) has \(keys.count) keys for \(target)"
        case .keyChanged(let address, _, _): "the key for \(address) has changed, and the new one was not stored"
        case .withdrawn(let address, let source): "\(source) has withdrawn the key for \(address)"
        case .wrongKey(let target, let source): "\(source) answered with a key that is not for \(target)"
        case .unreadableAnswer(let host, let error): "the answer from \(host) holds no usable key: \(error)"
        }
    }
}

/// What a source has published. The self-signatures have been verified, and any secret that came along is gone.
package struct Publication {
    var certificates: [Certificate] = []
    /// The keys that a log has withdrawn from the address. Only their revocations count.
    var withdrawn: [Certificate] = []
    /// Every revocation in the answer. Some keyservers serve nothing else for a revoked key.
    var revocations: [Signature] = []
    /// Whether the source checks who may publish under an address. On a keyserver, anyone may.
    var vouchesForAddresses: Bool = false
    /// The record of a log's answer.
    var firstUse: FirstUse?
    /// A log's claim that it has no other keys, which its whole tree can prove.
    var completeness: CompletenessClaim?

    var isEmpty: Bool { certificates.isEmpty && revocations.isEmpty }

    /// Throws if a log's keys for the address are all withdrawn. A weaker source must not bring one of them back.
    func requireKey(for address: String, in source: any KeySource) throws {
        guard certificates.isEmpty, firstUse?.withdrawn.isEmpty == false else { return }
        throw DiscoveryError.withdrawn(address: address, source: source.name)
    }
}

extension HTTPClient {
    /// Returns the keys at `url`, or an empty publication if the server has no such file.
    func publication(at url: String) throws -> Publication {
        let response: HTTPResponse = try get(url, limit: 4 << 20)
        guard let body = try response.bodyIfFound(), !body.isEmpty else { return Publication() }
        do {
            let file = try KeyFile(reading: InputReader(MemorySource(body), threads: Resources.system.threads))
            let (certificates, skipped) = try file.verifiedCopies(threads: SingleThread())
            guard !certificates.isEmpty || !file.allRevocations.isEmpty else {
                throw skipped.first?.error ?? OpenPGPError.noKeysInInput
            }
            return Publication(certificates: try file.revoked(certificates), revocations: file.allRevocations)
        } catch {
            throw DiscoveryError.unreadableAnswer(host: WebURL.host(of: response.url), error)
        }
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
            case .keyID(let keyID): try fingerprints(.keyID(keyID))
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
