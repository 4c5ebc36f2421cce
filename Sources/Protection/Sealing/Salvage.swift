import Primitives
import Store

/// Knows what the rows of a store mean, which a recovery past damage needs in order to leave a consistent store.
package protocol Repairer {
    /// The IDs of the secrets in `domain` that other rows refer to. `snapshot` has all that was saved of those rows.
    func expectedSecrets(in domain: Domain, by snapshot: Snapshot) throws -> [[UInt8]]

    /// The keys that rows of `domain` may have, to be tried where a list of rows is lost. `generations` are the old
    /// store's own and the one before it.
    func possibleKeys(in domain: Domain, generations: [[UInt8]]) -> [[UInt8]]

    /// Whether `snapshot` is known to have every secret of `domain` that is needed, whatever was damaged.
    func hasAllSecrets(of domain: Domain, in snapshot: Snapshot) throws -> Bool

    /// Mends what depended on the `lost` parts. It runs before the new store replaces the old one, because nothing
    /// would show afterwards that an index term is missing.
    func repair(_ transaction: Transaction, after lost: [Part], with authentication: Authentication) throws
}

extension Reseal {
    /// Damage has reached a domain of secrets, and the user has not agreed to lose any there.
    struct SecretAtRisk: Error {
        let part: Part
    }

    /// Does what `run` does, but into a new database, and leaves behind what is damaged. `accepted` has the parts of
    /// each `SecretAtRisk` that the user has agreed to.
    func salvage(from origin: () throws -> Origin, accepting accepted: [Part], repairer: (any Repairer)?) throws
        -> Outcome
    {
        let outcome = try database.replace {
            removeDeviceSecret(of: $0, succeeding: origin)
        } populate: { destination in
            let origin = try origin()
            return try rewrite(origin, into: destination) { transaction, authentication in
                var findings = Findings()
                let domains = origin.catalog.domains
                let generations = [origin.header.deviceID, origin.header.retiredDeviceID]
                for domain in domains.filter({ !$0.holdsSecrets }) + domains.filter(\.holdsSecrets) {
                    let known = findings.damaged.count
                    try table(of: domain, in: origin.catalog, into: &findings)?.salvage(
                        to: transaction.writableTable(domain, succeeding: origin.catalog),
                        expecting: repairer?.expectedSecrets(in: domain, by: transaction) ?? [],
                        trying: repairer?.possibleKeys(in: domain, generations: generations) ?? [], into: &findings,
                        renew: origin.renewer(of: domain, in: transaction, with: authentication))
                    if domain.holdsSecrets, let part = findings.damaged.dropFirst(known).first,
                        !accepted.contains(part), try repairer?.hasAllSecrets(of: domain, in: transaction) != true
                    {
                        throw SecretAtRisk(part: part)
                    }
                }
                try repairer?.repair(transaction, after: findings.damaged, with: authentication)
                return findings.damaged
            }
        }
        return finish(outcome)
    }

    private func table(of domain: Domain, in catalog: Catalog, into findings: inout Findings) throws -> Table? {
        guard let masterKey = try catalog.keyAndDigest(of: domain)?.key else { return nil }
        return try findings.record { try catalog.open(domain, in: database) }
            ?? Table(withoutManifest: domain, in: database, masterKey: masterKey)
    }
}
