import OpenPGP
import Primitives

extension StoredKey {
    /// The key or subkey that signs for it: the newest, or `only` that one.
    package func signingKey(only: KeyHandle? = nil, at time: Time) throws(OpenPGPError) -> PublicKey {
        do {
            return try certificate.validated(at: time).signingKey(only: only, hasSecret: hasSecret)
        } catch {
            throw .cannotSign(with: fingerprint, error)
        }
    }
}

extension Keyring {
    /// Unseals the signing key of each. All are checked before the user is asked for anything.
    package func signingSecrets(of keys: [StoredKey], only: KeyHandle? = nil, at time: Time) throws -> [SecretKey] {
        try zip(keys, keys.map { try $0.signingKey(only: only, at: time) }).map {
            try secretKey($1, to: "sign as \($0.name)")
        }
    }

    /// The secret keys that may be the one named, or all for a hidden recipient. Expired and revoked keys still
    /// decrypt. None is unsealed until it is tried.
    package func decryptionKeys(_ handle: KeyHandle?) throws -> [Decrypter.Key] {
        try (handle.map(keys(holding:)) ?? ownKeys()).flatMap { owner in
            owner.certificate.keys.filter { owner.hasSecret($0) && (handle?.matches($0.fingerprint) ?? true) }
                .map { key in
                    Decrypter.Key(key, of: owner.fingerprint) {
                        try self.secretKey(key, to: "decrypt as \(owner.name)")
                    }
                }
        }
    }
}
