import OpenPGP
import Primitives

/// The stored keys whose signatures count: all of them, or those that the user has named, beside those in some files.
package final class StoredSigners: CertificateProvider {
    /// How far each signer that came from the store is trusted.
    package private(set) var trust: [Fingerprint: Trust] = [:]
    private let keyring: () throws -> Keyring?
    private let files: FileSigners
    /// Each certificate has the revocations that the files have for it.
    private var named: [(query: String, certificate: Certificate)] = []
    /// The hard revocations of the keys by which signers were named.
    private var voided: [Fingerprint: Revocation] = [:]
    private var holders: [KeyHandle?: [Certificate]] = [:]

    /// Lets every stored key count. `keyring` is called only once there is a signature to check.
    package init(allIn keyring: @escaping () throws -> Keyring?) {
        self.keyring = keyring
        files = FileSigners(KeyFile())
    }

    /// Lets these keys count, each with the query that named it, and those in `file`.
    package init(_ keys: [(query: String, key: StoredKey)], in keyring: Keyring, beside file: KeyFile?) throws {
        self.keyring = { keyring }
        files = FileSigners(file ?? KeyFile(), store: keyring)
        for (query, key) in keys {
            trust[key.fingerprint] = key.trust
            if let revocation = try files.revocations.hardRevocation(
                voiding: key.certificate, namedBy: query, store: keyring)
            {
                voided[key.fingerprint] = revocation
            }
            let known: [Certificate] =
                file == nil ? [key.certificate] : try files.revocations.apply(to: [key.certificate], store: keyring)
            named += known.map { (query, $0) }
        }
    }

    /// Returns the named signers whose name is a user ID that is revoked or not valid.
    package func withdrawnNames(at now: Time) -> [(query: String, certificate: Certificate)] {
        named.filter { !$0.certificate.answers(to: $0.query, at: now, now: now) }
    }

    package func certificates(holding issuer: KeyHandle?, signedAt time: Time, now: Time) throws -> [Certificate] {
        guard !named.isEmpty else { return try storedCertificates(holding: issuer) }
        let answering: [Certificate] = named.filter { $0.certificate.answers(to: $0.query, at: time, now: now) }.map(
            \.certificate)
        // Either copy may know of a renewal that the other lacks.
        return try (answering + files.certificates(holding: issuer, signedAt: time, now: now)).joined()
    }

    package func hardRevocation(of key: PublicKey) throws -> Revocation? {
        try voided[key.fingerprint] ?? files.revocations.hardRevocation(of: key, store: keyring())
    }

    private func storedCertificates(holding issuer: KeyHandle?) throws -> [Certificate] {
        if let known = holders[issuer] { return known }
        guard let keyring = try keyring() else { return [] }
        let keys: [StoredKey] = try issuer.map(keyring.keys(holding:)) ?? keyring.allKeys()
        for key in keys { trust[key.fingerprint] = key.trust }
        holders[issuer] = keys.map(\.certificate)
        return keys.map(\.certificate)
    }
}
