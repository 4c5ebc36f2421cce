import Keyring
import OpenPGP
import Primitives
import Sealing

extension Keyring {
    /// Stores the key from the first of `sources` that has it, and names that source. `passedOver` hears of each
    /// source that gave nothing before the next is asked, with its error if it had one.
    package func fetch(
        _ target: LookupTarget, from sources: [any KeySource], acceptingChange: Bool, at time: Time,
        passedOver: (any KeySource, (any Error)?) -> Void
    ) throws -> (source: String, report: ImportReport) {
        let able: [any KeySource] = sources.filter { $0.takes(target) }
        guard !able.isEmpty else { throw DiscoveryError.nowhereToAsk(target) }
        // A source that was out of order may well have the key, which "not found" would deny.
        var fault: (any Error)?
        var report = ImportReport(skipped: [])
        for (position, source) in able.enumerated() {
            let isLast: Bool = position == able.count - 1
            let offer: [Certificate]
            do {
                let (all, revoked) = try ask(source, for: target)
                for entry in revoked.entries where entry.change != .unchanged { report.add(entry) }
                offer = try source.wanted(of: all, for: target)
            } catch  where !isLast && source.mayBePassedOver(after: error) {
                passedOver(source, error)
                fault = fault ?? error
                continue
            }
            if !offer.isEmpty {
                try refuseRivals(in: offer, for: target, from: source, acceptingChange: acceptingChange, at: time)
                let stored: ImportReport = try source.admit(offer, acceptingChange: acceptingChange) {
                    try store(offer, for: target, acceptingChange: acceptingChange, at: time)
                }
                for entry in stored.entries { report.add(entry) }
                return (source.name, report)
            }
            if !isLast { try source.proveAbsence() }
            if !isLast || fault != nil { passedOver(source, nil) }
        }
        throw fault ?? DiscoveryError.notFound(target, asked: able.map(\.name))
    }

    /// Of several new keys the newest would get the address, and on a keyserver that is the last forger's.
    private func refuseRivals(
        in offer: [Certificate], for target: LookupTarget, from source: any KeySource, acceptingChange: Bool,
        at time: Time
    ) throws {
        guard case .address(let address) = target, !source.vouchesForAddresses else { return }
        let known: [Fingerprint] = try read { try $0.fingerprints(.address(address)) } ?? []
        let rivals: [Fingerprint] = offer.filter { $0.serves(address, at: time) }.map(\.fingerprint)
            .filter { !known.contains($0) }
        guard rivals.count > 1, known.isEmpty || acceptingChange else { return }
        throw DiscoveryError.severalKeys(target, source: source.name, rivals)
    }

    private func store(_ offer: [Certificate], for target: LookupTarget, acceptingChange: Bool, at time: Time) throws
        -> ImportReport
    {
        if case .address(let address) = target {
            return try adopt(offer, for: address, acceptingChange: acceptingChange, at: time)
        }
        return try write { transaction in
            let report: ImportReport = try Merger(transaction, at: .now).merge(offer)
            if let refused = report.skipped.first { throw refused.error }
            return report
        }
    }
}

extension KeySource {
    /// For one address. Storing each key means going through those before it.
    private var mostKeys: Int { 100 }

    /// What was asked for among `all` that it offers, and no more.
    fileprivate func wanted(of all: [Certificate], for target: LookupTarget) throws -> [Certificate] {
        let wanted: [Certificate] =
            switch target {
            case .address(let address): all.claiming(address)
            case .fingerprint(let fingerprint): all.named(fingerprint).map { [$0] } ?? []
            }
        guard all.isEmpty || !wanted.isEmpty else { throw DiscoveryError.wrongKey(target, source: name) }
        guard wanted.count <= mostKeys else {
            throw DiscoveryError.severalKeys(target, source: name, wanted.map(\.fingerprint))
        }
        return wanted
    }
}
