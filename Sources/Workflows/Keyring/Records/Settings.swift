import OpenPGP
import Sealing

/// A choice that the store remembers, as text under its name.
package enum Setting: String, CaseIterable, Sendable {
    /// A fingerprint.
    case defaultKey = "default-key"
    /// `on` or `off`.
    case encryptToSelf = "encrypt-to-self"
    /// A URL.
    case keyserver
    /// A duration, or `forever`.
    case vaultKeep = "vault-keep"

    var key: [UInt8] { Array(rawValue.utf8) }
}

extension Domain {
    static let settings: Domain = Domain("settings")
}

extension Snapshot {
    func setting(_ setting: Setting) throws -> String? {
        try value(in: .settings, key: setting.key).map { String(decoding: $0, as: UTF8.self) }
    }
}

extension Transaction {
    func set(_ setting: Setting, to value: String?) throws {
        guard let value else { return try remove(in: .settings, key: setting.key) }
        try put(Array(value.utf8), in: .settings, key: setting.key)
    }
}

extension Keyring {
    /// The store's header holds the privacy lock, and users know it as a setting.
    package static let privacyLockName: String = "privacy-lock"

    package func setting(_ setting: Setting) throws -> String? {
        try read { try $0.setting(setting) }
    }

    /// Nil goes back to the default.
    package func set(_ setting: Setting, to value: String?) throws {
        try write { try $0.set(setting, to: value) }
    }

    package func encryptsToSelf() throws -> Bool {
        switch try setting(.encryptToSelf) {
        case "on": true
        case "off", nil: false
        default: throw KeyringError.unreadableSetting(Setting.encryptToSelf.rawValue)
        }
    }
}
