import Keyring
import OpenPGP
import Primitives
import Sealing

/// Makes keys and the vault consistent again during a recovery past damage, and notes what the user should know.
package final class StoreRepairer: Repairer {
    /// The names of the vault items that were dropped, since a part of their contents is lost.
    package private(set) var lostItems: [String] = []
    /// How many vault items were dropped because the vault's key is lost, and their names with it.
    package private(set) var keylessItemCount: Int = 0
    /// The secrets that are kept although the row with their certificate is lost.
    package private(set) var orphanedSecrets: [Fingerprint] = []

    package init() {}

    package func expectedSecrets(in domain: Domain, by snapshot: Snapshot) throws -> [[UInt8]] {
        guard domain == .secretKeys || domain == .tpmKeys else { return [] }
        return try snapshot.all(in: .keys).flatMap { try StoredKey(decoding: $0.value).sealedRows(in: domain) }
    }

    package func possibleKeys(in domain: Domain, generations: [[UInt8]]) -> [[UInt8]] {
        switch domain {
        case .vaultKey: generations
        case .settings: Setting.allCases.map(\.key)
        default: []
        }
    }

    package func hasAllSecrets(of domain: Domain, in snapshot: Snapshot) throws -> Bool {
        try domain == .vaultKey && snapshot.keylessItemCount() == 0
    }

    package func repair(_ transaction: Transaction, after lost: [Part], with authentication: Authentication) throws {
        keylessItemCount = try transaction.keylessItemCount()
        lostItems = try transaction.repairVault(after: lost, with: authentication)
        try transaction.repairKeys(after: lost)
        orphanedSecrets = try transaction.orphanedSecrets()
    }
}
