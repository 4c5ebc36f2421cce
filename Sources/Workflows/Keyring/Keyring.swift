import OpenPGP
import Platform
import Primitives
import Sealing

/// A user's keys and contacts, in the store of one session.
package final class Keyring {
    package let session: StoreSession
    package let resources: Resources
    private let mayMissRevocations: () -> Void
    private var isMigrated: Bool = false

    /// `mayMissRevocations` is called if a row in which the first release may have filed a revocation is damaged.
    package init(
        _ session: StoreSession, _ resources: Resources = .system, mayMissRevocations: @escaping () -> Void = {}
    ) {
        self.session = session
        self.resources = resources
        self.mayMissRevocations = mayMissRevocations
    }

    package var now: Time { resources.clock.now }

    /// Returns nil if there is no store.
    package func read<Value>(_ body: (Snapshot) throws -> Value?) throws -> Value? {
        try migrate()
        return try session.read(body)
    }

    package func write<Value>(_ body: (Transaction) throws -> Value) throws -> Value {
        try migrate()
        return try session.write(body)
    }

    /// Runs a write that seals secrets. `purpose` completes "the passphrase is needed to".
    package func writeSecrets<Value>(to purpose: String, _ body: (Transaction, Authentication) throws -> Value) throws
        -> Value
    {
        if try session.store()?.mode != nil { _ = try session.authenticate(to: purpose) }
        try migrate()
        return try session.writeSecrets(to: purpose, body)
    }

    private func migrate() throws {
        guard !isMigrated, try session.store() != nil else { return }
        if try !session.migrateCertificates(at: now) { mayMissRevocations() }
        isMigrated = true
    }

    /// The store's header holds the privacy lock, and users know it as a setting.
    package static let privacyLockName: String = "privacy-lock"

    package func setting(_ setting: Setting) throws -> String? {
        try read { try $0.setting(setting) }
    }

    /// Stores a setting. A `value` of nil brings back the default.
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

    package var key: [UInt8] { Array(rawValue.utf8) }
}

extension Domain {
    package static let settings: Domain = Domain("settings")
}

extension Snapshot {
    package func setting(_ setting: Setting) throws -> String? {
        try value(in: .settings, key: setting.key).map { String(decoding: $0, as: UTF8.self) }
    }
}

extension Transaction {
    package func set(_ setting: Setting, to value: String?) throws {
        guard let value else { return try remove(in: .settings, key: setting.key) }
        try put(Array(value.utf8), in: .settings, key: setting.key)
    }
}

/// Why a workflow refused. Queries and names are as they came: escape them before showing them.
package enum KeyringError: Error, CustomStringConvertible {
    case unknownKey(String)
    /// Certificates list this key as a subkey, but it has not consented to that.
    case onlyListed(String, by: [StoredKey])
    /// The key is stored, but none of its secrets is.
    case notOwnKey(String)
    case noOwnKey
    case ambiguous(String, matches: [StoredKey])
    /// The address is bound to a key that a recovery has had to leave behind. The others claim it too.
    case lostHolder(String, Fingerprint, others: [StoredKey])
    /// The key that `query` leads to cannot be written to. The others have the same address, and are not used unasked.
    case unusableRecipient(query: String, StoredKey, KeyProblem, others: [StoredKey])
    case revokedUserID(query: String, StoredKey, others: [StoredKey])
    case noRevocation(Fingerprint)
    case unknownSubkey(String, of: Fingerprint)
    case unknownUserID(String, of: Fingerprint)
    /// A revocation came for a key that is not here. It has been kept.
    case revocationOfUnknownKey(KeyHandle?)
    /// A revocation names this stored key as its maker, and is about something else. It has been kept.
    case revocationWithoutSubject(Fingerprint)
    /// The store has a revocation of this key that counts only once the store has been written to, which failed.
    case unheededRevocation(Fingerprint, any Error)
    case badRevocation(Fingerprint)
    case noSelfSignature
    case changedMeanwhile(Fingerprint)
    case otherFingerprint(query: String, matches: [StoredKey])
    case unreadableSetting(String)

    package var description: String {
        switch self {
        case .unknownKey(let query): "no key matches '\(query)'"
        case .onlyListed(let query, _): "\(query) names no stored key: it is listed as a subkey, which anyone can do"
        case .notOwnKey(let name): "there is no secret key for \(name), only the certificate"
        case .noOwnKey: "you have no key of your own"
        case .ambiguous(let query, let matches): "'\(query)' matches \(matches.count) keys"
        case .lostHolder(let query, let key, _): "'\(query)' is bound to the key \(key), which the store has lost"
        case .unusableRecipient(let query, _, let problem, _): "cannot encrypt to \(query): \(problem)"
        case .revokedUserID(let query, _, _): "cannot encrypt to \(query): that user ID is revoked or no longer valid"
        case .noRevocation(let key): "no revocation certificate is stored for \(key)"
        case .unknownSubkey(let query, let key): "\(key) has no subkey \(query)"
        case .unknownUserID(let query, let key): "\(key) has no user ID '\(query)'"
        case .revocationOfUnknownKey(let handle):
            "this revokes \(handle.map { "the key \($0)" } ?? "a key"), which is not in the store"
        case .revocationWithoutSubject(let key):
            "this revocation in the name of \(key) is damaged, or revokes something that is not in the store"
        case .unheededRevocation(let key, let error):
            "a revocation of \(key) must be filed in the store first: \(error)"
        case .badRevocation(let key): "the revocation of \(key) was not made by that key, or is damaged"
        case .noSelfSignature: KeyProblem.noSelfSignature.description
        case .changedMeanwhile(let key): "another command has changed \(key) meanwhile"
        case .otherFingerprint(let query, _): "that is not the fingerprint of the key stored for '\(query)'"
        case .unreadableSetting(let name): "the setting \(name) has a value that cannot be read"
        }
    }
}
