import OpenPGP
import Primitives
import Sealing

extension Keyring {

    /// Merges keys into the store in one transaction. What is bad is skipped and reported. If a secret key stays locked,
    /// it throws and nothing changes. It also throws if all is skipped, but then keeps the revocations for their keys.
    package func importKeys(_ file: KeyFile, unlock: VerifiedKeys.Unlock) throws -> ImportReport {
        let input = try VerifiedKeys(file, resources, unlock: unlock)
        func merge(_ transaction: Transaction, _ authentication: Authentication?) throws -> ImportReport {
            try Merger(transaction, with: authentication, at: now).merge(input)
        }

        let report: ImportReport
        if input.hasSecrets {
            report = try writeSecrets(to: "seal the imported key", merge)
        } else if try input.hasSomethingToKeep || session.store() != nil {
            report = try write { try merge($0, nil) }
        } else {
            // An import that can only fail makes no store.
            throw input.skipped.first?.error ?? KeyringError.noSelfSignature
        }
        if report.entries.isEmpty, let first = report.skipped.first { throw first.error }
        return report
    }
}

/// What an import did to the store.
package struct ImportReport: Sendable {
    package struct Entry: Sendable {
        package enum Change: String, Sendable { case new, updated, unchanged }

        package var key: StoredKey
        package var change: Change
        /// Whether it brought secrets that the store did not have.
        package var addedSecrets: Bool = false
        /// The addresses that it claims anew and that stay with another key.
        package var disputes: [(address: String, holder: Fingerprint?)] = []
        /// How many signatures by others were left out, past the limit.
        package var omittedSignatures: Int = 0
        /// The good ones by stored keys that came with it.
        package var certifications: [Certification] = []
        /// How many signatures were left out because they name a stored key that did not make them.
        package var forgeries: Int = 0
    }

    /// One for each key, however often it came.
    package private(set) var entries: [Entry] = []
    package internal(set) var skipped: [KeyFile.Skipped] = []
    private var positions: [Fingerprint: Int] = [:]

    package init(skipped: [KeyFile.Skipped]) { self.skipped = skipped }

    /// Forgets that several keys claim these addresses, as the user has chosen among them before.
    package mutating func settle(_ addresses: Set<String>) {
        for position in entries.indices { entries[position].disputes.removeAll { addresses.contains($0.address) } }
    }

    package mutating func add(_ entry: Entry) {
        guard let position = positions[entry.key.fingerprint] else {
            positions[entry.key.fingerprint] = entries.count
            return entries.append(entry)
        }
        entries[position].key = entry.key
        entries[position].addedSecrets = entries[position].addedSecrets || entry.addedSecrets
        entries[position].disputes += entry.disputes
        if entries[position].change == .unchanged { entries[position].change = entry.change }
    }
}
