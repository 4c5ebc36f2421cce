import OpenPGP
import Primitives
import Sealing

/// A verified certificate on its way into the store, with the secrets that came with it.
struct Arrival: Sendable {
    var certificate: Certificate
    var secrets: [SecretKey] = []
    /// Secrets that come from outside exist there too.
    var isBackedUp: Bool = true
    var omittedSignatures: Int = 0
}

extension Keyring {
    /// Opens a locked secret key of this certificate, asking the user as need be.
    package typealias Unlock = (SecretKeyPacket, Certificate) throws -> SecretKey

    /// Merges keys into the store in one transaction. What is bad is skipped and reported; if that is all there is,
    /// or if a secret key stays locked, it throws and nothing changes.
    package func importKeys(_ file: KeyFile, unlock: Unlock) throws -> ImportReport {
        var report: ImportReport = ImportReport(skipped: file.skipped)
        let arrivals: [Arrival] = try Self.arrivals(from: file, skipped: &report.skipped, unlock: unlock)

        func merge(_ transaction: Transaction, _ authentication: Authentication?) throws -> ImportReport {
            var report: ImportReport = report
            try transaction.merge(arrivals, file.revocations, with: authentication, into: &report)
            if report.entries.isEmpty, let first = report.skipped.first { throw first.error }
            return report
        }
        if arrivals.contains(where: { !$0.secrets.isEmpty }) {
            return try writeSecrets(to: "seal the imported key", merge)
        }
        // An import that can only fail makes no store.
        if !arrivals.contains(where: \.certificate.hasSelfSignature), try store() == nil {
            throw report.skipped.first?.error
                ?? file.revocations.first.map { KeyringError.revocationOfUnknownKey($0.issuer) }
                ?? KeyringError.noSelfSignature
        }
        return try write { try merge($0, nil) }
    }

    static func arrivals(from file: KeyFile, skipped: inout [KeyFile.Skipped], unlock: Unlock) throws -> [Arrival] {
        let checked: [Result<Certificate, any Error>] = try Resources.system.threads.map(file.certificates) { parsed in
            Result { try parsed.verified() }
        }
        return try zip(file.certificates, checked).compactMap { parsed, result in
            let name: String = parsed.fingerprint.description
            do {
                let certificate: Certificate = try result.get()
                let secrets: [SecretKey] = try certificate.accepting(parsed.secrets).map {
                    try $0.needsPassword ? unlock($0, certificate) : $0.unlock(with: nil, .system)
                }
                skipped += parsed.omittedSecrets.map { KeyFile.Skipped(name: "a secret subkey of \(name)", error: $0) }
                return Arrival(certificate: certificate, secrets: secrets, omittedSignatures: parsed.omittedSignatures)
            } catch let error as OpenPGPError {
                if case .wrongKeyPassword = error { throw error }
                skipped.append(KeyFile.Skipped(name: name, error: error))
                return nil
            }
        }
    }
}

extension Certificate {
    /// The secrets among `packets`. Anyone can append a secret subkey to another's certificate, which must not make
    /// that key the user's own: so one of them has to be of a key that the owner has signed for.
    fileprivate func accepting(_ packets: [SecretKeyPacket]) throws -> [SecretKeyPacket] {
        let secrets: [SecretKeyPacket] = packets.filter { !$0.isStub }
        let bound: Set<Fingerprint> = Set(
            [fingerprint] + components.filter { !$0.selfSignatures.isEmpty }.compactMap(\.key?.fingerprint))
        guard secrets.isEmpty || secrets.contains(where: { bound.contains($0.publicKey.fingerprint) }) else {
            throw OpenPGPError.malformed("no signature binds the secret subkey to \(fingerprint)")
        }
        return secrets
    }
}
