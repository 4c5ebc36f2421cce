import Keyring
import Platform
import Primitives
import Terminal
import Vault

/// How long a vault item is to be kept, as it is typed.
struct Retention {
    static let expected: String = "a duration such as 1h, 7d or 1y, or forever"
    static let suggestions: [String] = ["1h", "6h", "1d", "7d", "30d", "forever"]

    /// In seconds. Nil is forever.
    let lifetime: Int?

    /// Nil for no time at all, and for one that ends after the year 9999.
    init?(_ text: String) {
        lifetime = Quantity.seconds(text)
        let isValid: Bool = lifetime.map { $0 > 0 && $0 < VaultItem.times.upperBound - .now } ?? false
        guard isValid || text.lowercased() == "forever" else { return nil }
    }

    /// What the setting `vault-keep` says, or else forever.
    init(defaultOf keyring: Keyring) throws {
        guard let retention = Retention(try keyring.setting(.vaultKeep) ?? "forever") else {
            throw KeyringError.unreadableSetting(Setting.vaultKeep.rawValue)
        }
        self = retention
    }
}
