import Primitives

/// One command's use of the store. It opens the store when that is first needed, creates it only for a write, and
/// asks for the passphrase at most once.
package final class StoreSession {
    package let home: Home
    private let passphrases: any PassphraseProvider
    private var opened: ProtectedStore?

    /// A refusal is kept too, so that the user is asked once however many keys are tried.
    private var authentication: Result<Authentication, any Error>?

    /// The machine's TPM. A store that is in it shares its helper, since a TPM may take only one connection.
    private(set) lazy var tpm: TPMEnclave = (try? store())?.opened.enclave as? TPMEnclave ?? TPMEnclave()

    package init(home: Home, passphrases: any PassphraseProvider) {
        self.home = home
        self.passphrases = passphrases
    }

    /// Returns the open store, or nil if none was made yet.
    package func store() throws -> ProtectedStore? {
        if opened == nil { opened = try ProtectedStore.open(home) }
        return opened
    }

    /// Returns nil if there is no store. Under the privacy lock this and `write` authenticate first; work that keeps to
    /// always-open domains avoids that by using `store()` itself.
    package func read<Value>(_ body: (Snapshot) throws -> Value?) throws -> Value? {
        try store().map(unlocked)?.read(body)
    }

    package func write<Value>(_ body: (Transaction) throws -> Value) throws -> Value {
        if try store() == nil, let value = try ProtectedStore.create(home, body) { return value }
        return try unlocked(createdStore()).write(body)
    }

    /// Runs a write that seals secrets. The first one sets the store up; nothing is created until the user has chosen
    /// how.
    package func writeSecrets<Value>(to purpose: String, _ body: (Transaction, Authentication) throws -> Value) throws
        -> Value
    {
        guard try store()?.mode == nil else {
            let authentication: Authentication = try authenticate(to: purpose)
            return try write { try body($0, authentication) }
        }
        let protection: Protection = try passphrases.chooseProtection()
        let first: (result: Value, recoveryCode: SecretBytes?)? =
            try opened == nil ? ProtectedStore.create(home, as: protection, body) : nil
        let store: ProtectedStore = try createdStore()
        let (value, recoveryCode) = try first ?? store.write(settingUp: protection, body)
        try passphrases.didSetUp(store, recoveryCode: recoveryCode)
        return value
    }

    package func authenticate(to purpose: String) throws -> Authentication {
        guard let store = try store() else { throw SealingError.noStore }
        let result: Result<Authentication, any Error> =
            authentication ?? Result { try passphrases.authenticate(store, to: purpose) }
        authentication = result
        return try result.get()
    }

    /// Authenticates for a change to how the store is protected, which the unlock cache is not enough for.
    package func authenticateAnew(to purpose: String) throws -> Authentication {
        guard let store = try store() else { throw SealingError.noStore }
        if let earlier = try authentication?.get(), !earlier.isCached { return earlier }
        let mode: Mode? = store.mode
        let fresh: Result<Authentication, any Error> = Result { try passphrases.authenticateAnew(store, to: purpose) }
        // The caller has planned its change for that mode, and a prompt can stay open for long.
        guard store.mode == mode else { throw SealingError.resealedMeanwhile }
        authentication = fresh
        return try fresh.get()
    }

    /// Authenticates under the present mode, and reseals. Returns the new recovery code, if one was asked for.
    @discardableResult
    package func reseal(
        as protection: Protection, in enclave: EnclaveKind? = nil, privacyLock: Bool? = nil, to purpose: String
    ) throws -> SecretBytes? {
        let present: Authentication = try authenticateAnew(to: purpose)
        let resealed: Resealed = try createdStore()
            .reseal(as: protection, in: enclave, privacyLock: privacyLock, with: present)
        authentication = .success(resealed.authentication)
        return resealed.recoveryCode
    }

    /// Carries on with the store that a recovery has just made, without asking for its passphrase.
    package func resume(after recovery: Resealed) throws {
        opened = nil
        guard let store = try store() else { throw SealingError.noStore }
        authentication = .success(try store.accept(recovery.authentication))
    }

    /// Returns whether the privacy lock is on, and asks the user for nothing.
    package func privacyLock() throws -> Bool { try store()?.hasPrivacyLock ?? false }

    /// Gives a store that has no mode its first, and keeps the authentication for what follows.
    package func setUpIfNew() throws {
        if try store()?.mode == nil { authentication = .success(try writeSecrets(to: "set it up") { $1 }) }
    }

    /// Turns the privacy lock on or off, which is a reseal. A store that has no passphrase yet is set up first.
    package func setPrivacyLock(_ isOn: Bool) throws {
        guard try privacyLock() != isOn else { return }
        try setUpIfNew()
        guard let mode = try store()?.mode else { throw SealingError.noMode }
        try reseal(as: .samePassphrase(mode), privacyLock: isOn, to: "turn the privacy lock \(isOn ? "on" : "off")")
    }

    private func unlocked(_ store: ProtectedStore) throws -> ProtectedStore {
        if store.isPrivacyLocked { _ = try authenticate(to: "open it under the privacy lock") }
        return store
    }

    private func createdStore() throws -> ProtectedStore {
        let store: ProtectedStore = try opened ?? ProtectedStore.openOrCreate(home)
        opened = store
        return store
    }
}

/// Stands for the user where the store needs a decision or a secret. It is never called inside a transaction.
package protocol PassphraseProvider: AnyObject {
    /// `purpose` completes "the passphrase is needed to".
    func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication
    /// Authenticates by the passphrase itself, never from the unlock cache.
    func authenticateAnew(_ store: ProtectedStore, to purpose: String) throws -> Authentication
    /// The store is about to take its first secret.
    func chooseProtection() throws -> Protection
    /// The store has been set up as chosen.
    func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) throws
}

extension PassphraseProvider {
    /// A provider that has no cache authenticates the same way each time.
    package func authenticateAnew(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        try authenticate(store, to: purpose)
    }
}

/// A provider that asks nobody. It has one passphrase or none, and makes no recovery code.
package final class FixedPassphrase: PassphraseProvider {
    private let passphrase: SecretBytes?

    package init(passphrase: SecretBytes? = nil) { self.passphrase = passphrase }

    package func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        try store.authenticate(passphrase: passphrase)
    }

    package func chooseProtection() -> Protection {
        passphrase.map { .high(passphrase: $0) } ?? .device(newRecoveryCode: false)
    }

    package func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) {}
}

extension [Part] {
    /// Returns whether the index terms of `domain` must be written again, of which the store keeps only hashes.
    package func mayHaveLostTerms(of domain: Domain) -> Bool {
        contains(.index(domain)) || contains(.manifest(domain))
    }
}
