import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Context {
    /// The keys of `--key`, or else the default one.
    func signingKeys() throws -> [StoredKey] {
        let named: [StoredKey] = try arguments.values(.signingKey).map(keyring().ownKey).unique(by: \.fingerprint)
        return named.isEmpty ? [try keyring().defaultKey(at: .now)] : named
    }

    func signingSecrets() throws -> [SecretKey] {
        let keys: [StoredKey] = try signingKeys()
        let secrets: [SecretKey] = try keyring().signingSecrets(of: keys, at: .now)
        for (key, secret) in zip(keys, secrets) {
            key.warnIfExpiring([secret.publicKey], at: .now)
            key.certificate.warnOfDoubts()
        }
        return secrets
    }
}
