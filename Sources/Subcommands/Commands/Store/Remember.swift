import CommandSupport
import Keyring
import Platform
import Primitives
import Sealing
import Terminal

/// The setting `remember`, with which a typed passphrase does what `cypher unlock` does.
enum Remember {
    static let off: String = "off"

    /// Returns the form in which to store a value, or nil if it is neither off nor a duration.
    static func normalize(_ text: String) -> String? {
        if [off, "false", "no"].contains(text.lowercased()) { return off }
        return UnlockCache.seconds(in: text) == nil ? nil : text
    }

    /// Unlocks `store` if the setting says so. The command has what it needs, so a failure does not stop it.
    static func typed(_ authentication: Authentication, for store: ProtectedStore) {
        do {
            guard store.mode == .standard, let duration = try duration(in: store) else { return }
            guard let seconds = UnlockCache.seconds(in: duration) else {
                throw KeyringError.unreadableSetting(Setting.remember.rawValue)
            }
            try store.unlock(for: seconds, with: authentication)
            Console.note("the passphrase is remembered for \(duration). 'cypher lock' ends that sooner.")
        } catch {
            Console.note("the passphrase is not remembered: \(Failure(error).cause)")
        }
    }

    /// Changes the setting. What was remembered under another duration is forgotten.
    static func save(_ value: String?, in keyring: Keyring) throws {
        let old: String = try keyring.write { transaction in
            let old: String? = try transaction.setting(.remember)
            try transaction.set(.remember, to: value)
            return old ?? off
        }
        if old != off, old != value {
            do {
                _ = try UnlockCache(of: keyring.session.home)?.drop()
            } catch is KernelKey.Unavailable {
                // Nothing can have been remembered.
            }
        }
        guard let value, value != off else { return }
        switch try keyring.session.store()?.mode {
        case .high: Console.warning("the store is in high mode, which never remembers the passphrase")
        case .device: Console.note("the store has no passphrase, so there is none to remember")
        case .standard, nil: break
        }
    }

    /// Returns whether the setting would spare the user prompts, and is not known to be on. It asks for nothing.
    static func isWorthSuggesting(for store: ProtectedStore) -> Bool {
        store.mode == .standard && (try? duration(in: store)) == nil
    }

    /// Returns the stored value, or nil if it is off.
    private static func duration(in store: ProtectedStore) throws -> String? {
        try store.read { try $0.setting(.remember) }.flatMap { $0 == off ? nil : $0 }
    }
}

extension UnlockCache {
    /// Returns the seconds of a duration for which a store can be unlocked, or nil if `text` is none.
    static func seconds(in text: String) -> Int? { Quantity.seconds(text).flatMap { $0 > 0 ? $0 : nil } }
}
