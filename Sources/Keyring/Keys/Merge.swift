import OpenPGP
import Platform
import Primitives
import Sealing

extension Transaction {
    /// Merges certificates, and then revocations, which may be for those certificates.
    func merge(
        _ arrivals: [Arrival], _ revocations: [Signature], with authentication: Authentication?,
        into report: inout ImportReport
    ) throws {
        for arrival in arrivals {
            let fingerprint: Fingerprint = arrival.certificate.fingerprint
            guard try arrival.certificate.hasSelfSignature || !arrival.secrets.isEmpty || key(fingerprint) != nil else {
                report.skipped.append(.init(name: fingerprint.description, error: KeyringError.noSelfSignature))
                continue
            }
            // A whole keyring has too many certifications to check now. `show` checks those that it lists.
            var checked: Arrival = arrival
            let isChecked: Bool = try arrivals.count <= ImportReport.few || key(fingerprint)?.isOwn == true
            let certifiers: [StoredKey] = isChecked ? try certifiers(of: arrival.certificate) : []
            if !certifiers.isEmpty {
                checked.certificate = arrival.certificate.withoutForgeries(
                    ofAny: certifiers.map(\.certificate.primaryKey))
            }
            var entry: ImportReport.Entry = try merge(checked, with: authentication)
            entry.certifications = checked.certificate.certifications(by: certifiers, at: .now)
            entry.forgeries =
                certifiers.isEmpty ? 0 : arrival.certificate.packets.count - checked.certificate.packets.count
            report.add(entry)
        }
        for revocation in revocations {
            let holders: [StoredKey] = try revocation.issuer.map(keys(holding:)) ?? []
            if let revoked = holders.compactMap({ $0.certificate.adding(revocation: revocation) }).first {
                report.add(try merge(Arrival(certificate: revoked), with: nil))
            } else {
                let error: KeyringError =
                    holders.first.map { .badRevocation($0.fingerprint) } ?? .revocationOfUnknownKey(revocation.issuer)
                report.skipped.append(.init(name: nil, error: error))
            }
        }
    }

    /// Adds to what is stored and removes nothing.
    @discardableResult
    func merge(_ arrival: Arrival, with authentication: Authentication?) throws -> ImportReport.Entry {
        let old: StoredKey? = try key(arrival.certificate.fingerprint)
        let before: Certificate? = try old.map(wholeCertificate)
        let whole: Certificate = before?.merging(arrival.certificate) ?? arrival.certificate
        var key: StoredKey = old ?? StoredKey(whole)
        key.certificate = whole
        if let authentication { try seal(arrival.secrets, into: &key, with: authentication) }
        if arrival.isBackedUp { key.backedUp = (key.backedUp + arrival.secrets.map(\.publicKey.fingerprint)).unique }

        let addedSecrets: Bool = key.secrets.count > old?.secrets.count ?? 0
        let isChanged: Bool = before.map { !$0.packets.encoded.elementsEqual(whole.packets.encoded) } ?? true
        if isChanged { try saveWhole(whole) }
        if isChanged || !arrival.secrets.isEmpty { try save(key) }

        let known: [String] = old?.certificate.addresses ?? []
        let disputed: [String] = try whole.addresses.filter {
            try !known.contains($0) && fingerprints(.address($0)).count > 1
        }
        return ImportReport.Entry(
            key: key, change: old == nil ? .new : isChanged || addedSecrets ? .updated : .unchanged,
            addedSecrets: addedSecrets, disputes: try disputed.map { ($0, try holder(of: $0)) },
            omittedSignatures: arrival.omittedSignatures)
    }
}
