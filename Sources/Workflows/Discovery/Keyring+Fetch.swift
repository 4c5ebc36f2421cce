import Keyring
import OpenPGP
import Platform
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
            try publication.requireKey(for: target.description, in: source)
            if !publication.certificates.isEmpty {
                if publication.firstUse == nil, let refusal = try refusals(of: publication.certificates).values.first {
                    throw refusal
                }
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
            if !isLast, let claim = publication.completeness { try CompletenessClaim.verify([claim]) }
            if !isLast || firstError != nil { passedOver(source, nil) }
        }
        throw firstError ?? DiscoveryError.notFound(target, asked: sources.map(\.name))
    }

    /// Imports the certificates and revocations in the file at `url`, and no secret.
    package func fetch(fileAt url: String, http: any HTTPClient) throws -> ImportReport {
        let publication = try http.publication(at: url)
        guard !publication.isEmpty else { throw DiscoveryError.noFile(url) }
        var keys = VerifiedKeys(publication.certificates.map { PendingImport(certificate: $0.reduced { _ in true }) })
        keys.allRevocations = publication.revocations
        if publication.certificates.isEmpty { keys.bareRevocations = publication.revocations }
        return try importKeys(keys)
    }

    /// Returns the key from the first of `sources` that has it, and stores nothing.
    package static func lookUp(_ target: LookupTarget, in sources: [any KeySource]) throws -> [Certificate] {
        let sources: [any KeySource] = sources.filter { $0.canLookUp(target) }
        guard !sources.isEmpty else { throw DiscoveryError.nowhereToAsk(target) }
        for source in sources {
            let publication = try source.publication(for: target)
            try publication.requireKey(for: target.description, in: source)
            let found: [Certificate] = try select(target, among: publication.certificates, from: source)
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
    func store(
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
            let claimants: [StoredKey] = try transaction.keys(.address(address))
            let stored = try AddressOffer.Stored(
                keys: transaction.fingerprints(.address(address)), holder: transaction.holder(of: address),
                firstUse: firstUse.flatMap { $0.keys.isEmpty ? nil : $0.keys },
                unusable: claimants.map { $0.certificate.merging(publication.certificates) }
                    .filter { !$0.serves(address, at: time) }.map(\.fingerprint))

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
                if let shown = publication.firstUse { try transaction.note(shown, isTaken: true) }
                let holder: Fingerprint? = try transaction.holder(of: address)
                return .success(ImportReport(entries, for: address, heldBy: holder, isFirstUse: stored.keys.isEmpty))
            }
        }
        return try result.get()
    }
}

extension AddressOffer {
    fileprivate init(_ publication: Publication, for address: String, at time: Time) {
        sourceVouchesForAddress = publication.vouchesForAddresses
        loggedKeys = publication.firstUse?.listed ?? []
        withdrawnKeys = publication.firstUse?.withdrawn ?? []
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
