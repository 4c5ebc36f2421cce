import Discovery
import Keyring

/// A setting as `cypher config` offers it.
struct Preference: Sendable {
    /// Nil for the privacy lock, which is a property of the store itself.
    let setting: Setting?
    let meaning: String
    let fallback: String?
    let expected: String
    /// The form to store, or nil for a value that it does not take.
    let read: @Sendable (String) -> String?

    static let all: [Preference] = [
        Preference(
            setting: .defaultKey, meaning: "the key that signs unless --key is given", fallback: nil, expected: "a key"
        ) { $0 },
        toggle(.encryptToSelf, "on adds that key to the recipients of each message"),
        toggle(nil, "on makes contacts and settings need the passphrase too"),
        Preference(
            setting: .keyserver, meaning: "the only keyserver that cypher asks", fallback: nil,
            expected: KeyserverURL.expected
        ) { KeyserverURL($0) == nil ? nil : $0 },
        Preference(
            setting: .vaultKeep, meaning: "how long a new vault item lasts", fallback: "forever",
            expected: Retention.expected
        ) { Retention($0) == nil ? nil : $0 },
    ]

    var name: String { setting?.rawValue ?? Keyring.privacyLockName }

    /// A stored value that cannot be read is an error: the default might undo what the user meant.
    func value(in keyring: Keyring) throws -> String? {
        guard let setting else { return try keyring.session.privacyLock() ? "on" : "off" }
        guard let stored = try keyring.setting(setting) else { return fallback }
        guard read(stored) == stored else { throw KeyringError.unreadableSetting(name) }
        return stored
    }

    func save(_ value: String?, in keyring: Keyring) throws {
        if let setting {
            try keyring.set(setting, to: value)
        } else {
            try keyring.session.setPrivacyLock(value == "on")
        }
    }

    private static func toggle(_ setting: Setting?, _ meaning: String) -> Preference {
        Preference(setting: setting, meaning: meaning, fallback: "off", expected: "on or off") {
            ["on": "on", "true": "on", "yes": "on", "off": "off", "false": "off", "no": "off"][$0.lowercased()]
        }
    }
}
