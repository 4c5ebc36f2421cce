import OpenPGP
import Primitives

/// The stored keys whose signatures count: all of them, or those that the user has named, beside those in some files.
package final class StoredSigners: CertificateProvider {
    /// How far each signer that came from the store is trusted.
    package private(set) var trust: [Fingerprint: Trust] = [:]
    private let keyring: Keyring
    private let files: FileSigners
    /// Each certificate has the revocations that the files have for it.
    private var named: [(query: String, certificate: Certificate)] = []
    /// The hard revocations of the keys by which signers were named.
    private var voided: [Fingerprint: Revocation] = [:]
    private var holders: [KeyHandle?: [Certificate]] = [:]

    /// With no `queries`, every stored key counts. The named keys are found now, so that a slip shows before any long
    /// work.
    package init(_ keyring: Keyring, named queries: [String] = [], beside file: KeyFile? = nil) throws {
        self.keyring = keyring
        files = FileSigners(file ?? KeyFile(), store: keyring)
        for query in queries {
            let key: StoredKey = try keyring.key(query)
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
        try voided[key.fingerprint] ?? files.hardRevocation(of: key)
    }

    private func storedCertificates(holding issuer: KeyHandle?) throws -> [Certificate] {
        if let known = holders[issuer] { return known }
        let keys: [StoredKey] = try issuer.map(keyring.keys(holding:)) ?? keyring.allKeys()
        for key in keys { trust[key.fingerprint] = key.trust }
        holders[issuer] = keys.map(\.certificate)
        return keys.map(\.certificate)
    }
}
