import Primitives
import Sealing

/// Stands for the user where the keyring needs a decision or a secret. It is never called inside a transaction.
package protocol PassphraseProvider: AnyObject {
    /// `purpose` completes "the passphrase is needed to".
    func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication
    /// The same by the passphrase itself, never from the unlock cache.
    func authenticateAnew(_ store: ProtectedStore, to purpose: String) throws -> Authentication
    /// The store is about to take its first secret.
    func chooseProtection() throws -> Protection
    /// The store has been set up as chosen.
    func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) throws
    /// A row that the first release may have filed a revocation in is damaged.
    func mayMissRevocations()
}

extension PassphraseProvider {
    /// For a keeper that has nobody to tell.
    package func mayMissRevocations() {}

    /// For a keeper that has no cache.
    package func authenticateAnew(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        try authenticate(store, to: purpose)
    }
}
