import OpenPGP
import Platform
import Primitives
import Sealing

/// A user's keys and contacts. The store is opened when it is first needed, and made only by a write.
package final class Keyring {
    package let home: Home
    private let keeper: any PassphraseProvider
    private var opened: ProtectedStore?
    private var isMigrated: Bool = false
    /// A refusal is kept too, so that the user is asked once however many keys are tried.
    private var authentication: Result<Authentication, any Error>?

    package init(home: Home, keeper: any PassphraseProvider) {
        self.home = home
        self.keeper = keeper
    }

    /// Nil where there is none.
    package func store() throws -> ProtectedStore? {
        if opened == nil { opened = try ProtectedStore.open(home) }
        return opened
    }

    /// Nil where there is no store. Under the privacy lock this and `write` authenticate first; work that keeps to
    /// always-open domains avoids that by using `store()` itself.
    func read<Value>(_ body: (Snapshot) throws -> Value?) throws -> Value? {
        try store().map(unshut)?.read(body)
    }

    func write<Value>(_ body: (Transaction) throws -> Value) throws -> Value {
        if try store() == nil, let value = try ProtectedStore.create(home, body) { return value }
        return try unshut(createdStore()).write(body)
    }

    /// A write that seals secrets. The first one sets the store up; nothing is created until the user has chosen how.
    func writeSecrets<Value>(to purpose: String, _ body: (Transaction, Authentication) throws -> Value) throws -> Value
    {
        guard try store()?.mode == nil else {
            let authentication: Authentication = try authenticate(to: purpose)
            return try write { try body($0, authentication) }
        }
        let protection: Protection = try keeper.chooseProtection()
        let first: (result: Value, recoveryCode: SecretBytes?)? =
            try opened == nil ? ProtectedStore.create(home, as: protection, body) : nil
        let store: ProtectedStore = try createdStore()
        let (value, recoveryCode) = try first ?? store.write(settingUp: protection, body)
        try keeper.didSetUp(store, recoveryCode: recoveryCode)
        return value
    }

    package func authenticate(to purpose: String) throws -> Authentication {
        guard let store = try store() else { throw SealingError.noStore }
        let result: Result<Authentication, any Error> =
            authentication ?? Result { try keeper.authenticate(store, to: purpose) }
        authentication = result
        return try result.get()
    }

    /// For changing how the store is protected, which the unlock cache is not enough for.
    package func authenticateAnew(to purpose: String) throws -> Authentication {
        guard let store = try store() else { throw SealingError.noStore }
        if let earlier = try authentication?.get(), !earlier.isCached { return earlier }
        let mode: Mode? = store.mode
        let fresh: Result<Authentication, any Error> = Result { try keeper.authenticateAnew(store, to: purpose) }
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

    /// Asks for nothing.
    package func privacyLock() throws -> Bool {
        try store()?.hasPrivacyLock ?? false
    }

    /// Gives a store that has no mode its first, and keeps the authentication for what follows.
    package func setUpIfNew() throws {
        if try store()?.mode == nil { authentication = .success(try writeSecrets(to: "set it up") { $1 }) }
    }

    /// A change is a reseal. A store that has no passphrase yet is set up first.
    package func setPrivacyLock(_ isOn: Bool) throws {
        guard try privacyLock() != isOn else { return }
        try setUpIfNew()
        guard let mode = try store()?.mode else { throw SealingError.noMode }
        try reseal(as: .samePassphrase(mode), privacyLock: isOn, to: "turn the privacy lock \(isOn ? "on" : "off")")
    }

    /// Unseals the secret of a stored key or subkey.
    func secretKey(_ key: PublicKey, to purpose: String) throws -> SecretKey {
        let authentication: Authentication = try authenticate(to: purpose)
        guard let fields = try read({ try $0.unseal(key.fingerprint.bytes, with: authentication) }) else {
            throw SealingError.noStore
        }
        return SecretKey(key, fields: fields)
    }

    private func unshut(_ store: ProtectedStore) throws -> ProtectedStore {
        if store.isPrivacyLocked { _ = try authenticate(to: "open it under the privacy lock") }
        if !isMigrated, try !store.migrateCertificates() { keeper.mayMissRevocations() }
        isMigrated = true
        return store
    }

    private func createdStore() throws -> ProtectedStore {
        let store: ProtectedStore = try opened ?? ProtectedStore.openOrCreate(home)
        opened = store
        return store
    }
}
