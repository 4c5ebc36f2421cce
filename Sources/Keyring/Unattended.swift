import Primitives
import Sealing

extension Keyring {
    /// For work that must never ask: whatever would need the passphrase throws.
    package convenience init(withoutAsking home: Home) {
        self.init(home: home, keeper: Nobody())
    }
}

private final class Nobody: Keeper {
    func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        throw SealingError.passphraseNeeded
    }

    func chooseProtection() throws -> Protection { throw SealingError.passphraseNeeded }
    func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) {}
}
