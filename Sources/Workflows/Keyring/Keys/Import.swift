import OpenPGP
import Primitives
import Sealing

/// A verified certificate on its way into the store, with the secrets that came with it.
struct PendingImport: Sendable {
    var certificate: Certificate
    var secrets: [SecretKey] = []
    /// Secrets that come from outside exist there too.
    var isBackedUp: Bool = true
    var omittedSignatures: Int = 0
}

extension Keyring {
    /// Opens a locked secret key of this certificate, asking the user as need be.
    package typealias Unlock = (SecretKeyPacket, Certificate) throws -> SecretKey

    /// Merges keys into the store in one transaction. What is bad is skipped and reported. If a secret key stays locked,
    /// it throws and nothing changes. It also throws if all is skipped, but then keeps the revocations for their keys.
    package func importKeys(_ file: KeyFile, unlock: Unlock) throws -> ImportReport {
        let input = try VerifiedKeys(file) { try $0.unlockedSecrets($1, unlock: unlock, skipping: $2) }
        func merge(_ transaction: Transaction, _ authentication: Authentication?) throws -> ImportReport {
            try Merger(transaction, with: authentication).merge(input)
        }

        let report: ImportReport
        if input.hasSecrets {
            report = try writeSecrets(to: "seal the imported key", merge)
        } else if try input.hasSomethingToKeep || store() != nil {
            report = try write { try merge($0, nil) }
        } else {
            // An import that can only fail makes no store.
            throw input.skipped.first?.error ?? KeyringError.noSelfSignature
        }
        if report.entries.isEmpty, let first = report.skipped.first { throw first.error }
        return report
    }
}

/// What is left of a key file once its certificates have been verified and its secrets opened.
struct VerifiedKeys {
    /// Opens the secrets that came with a certificate, and reports each that it leaves out.
    typealias Secrets = (Certificate, [SecretKeyPacket], (OpenPGPError) -> Void) throws -> [SecretKey]

    private(set) var imports: [PendingImport] = []
    /// The revocations that stand by themselves, which the user hears of if they revoke nothing.
    var bareRevocations: [Signature] = []
    /// Every revocation in the input.
    var allRevocations: [Signature] = []
    private(set) var skipped: [KeyFile.Skipped] = []

    init(_ imports: [PendingImport]) { self.imports = imports }

    init(_ file: KeyFile, secrets: Secrets) throws {
        (bareRevocations, allRevocations, skipped) = (file.revocations, file.allRevocations, file.skipped)
        let checked: [Result<Certificate, any Error>] = try Resources.system.threads.map(file.certificates) { parsed in
            Result { try parsed.verified().withoutLocalCertifications }
        }
        for (parsed, result) in zip(file.certificates, checked) {
            let name: String = parsed.fingerprint.description
            do {
                let certificate: Certificate = try result.get()
                var omitted: [OpenPGPError] = parsed.omittedSecrets
                let opened: [SecretKey] = try secrets(certificate, parsed.secrets.filter { !$0.isStub }) {
                    omitted.append($0)
                }
                skipped += omitted.map { KeyFile.Skipped(name: "a secret subkey of \(name)", error: $0) }
                imports.append(
                    PendingImport(
                        certificate: certificate, secrets: opened, omittedSignatures: parsed.omittedSignatures))
            } catch let error as OpenPGPError {
                if case .wrongKeyPassword = error { throw error }
                skipped.append(KeyFile.Skipped(name: name, error: error))
            }
        }
    }

    var hasSecrets: Bool { imports.contains { !$0.secrets.isEmpty } }

    fileprivate var hasSomethingToKeep: Bool {
        !allRevocations.isEmpty || imports.contains(where: \.certificate.hasSelfSignature)
    }
}

extension Certificate {
    /// Anyone can append a secret subkey to another's certificate, which must not make that key the user's own. So one
    /// of the secrets has to be of a key that the owner has signed for, and to have been checked against that key.
    /// Beside such a secret, a subkey's whose protection is unknown is left out, and one that cannot be checked stays.
    fileprivate func unlockedSecrets(
        _ packets: [SecretKeyPacket], unlock: Keyring.Unlock, skipping skip: (OpenPGPError) -> Void
    ) throws -> [SecretKey] {
        guard !packets.isEmpty else { return [] }
        let signed: [PublicKey] = [primaryKey] + components.filter { !$0.selfSignatures.isEmpty }.compactMap(\.key)
        let proving: Set<Fingerprint> = Set(signed.filter(\.isSupported).map(\.fingerprint))
        let unproven: OpenPGPError = .malformed("no secret that came with \(fingerprint) can be shown to belong to it")
        guard packets.contains(where: { proving.contains($0.publicKey.fingerprint) }) else { throw unproven }

        var secrets: [SecretKey] = []
        var omitted: [OpenPGPError] = []
        for packet in packets {
            if let problem = packet.protectionProblem, packet.publicKey.fingerprint != fingerprint {
                omitted.append(problem)
            } else {
                secrets.append(try packet.needsPassword ? unlock(packet, self) : packet.unlock(with: nil, .system))
            }
        }
        guard secrets.contains(where: { proving.contains($0.publicKey.fingerprint) }) else {
            throw omitted.first ?? unproven
        }
        omitted.forEach(skip)
        return secrets
    }
}
