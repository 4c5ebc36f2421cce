import Primitives
import Sealing

/// A keeper that asks nobody. It has one passphrase or none, and makes no recovery code.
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
