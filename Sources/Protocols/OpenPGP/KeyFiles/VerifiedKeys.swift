import Primitives

/// What is left of a key file once its certificates have been verified and its secrets opened.
package struct VerifiedKeys {
    /// Opens a locked secret key of this certificate, asking the user as need be.
    package typealias Unlock = (SecretKeyPacket, Certificate) throws -> SecretKey
    /// Opens the secrets that came with a certificate, and reports each that it leaves out.
    package typealias Secrets = (Certificate, [SecretKeyPacket], (OpenPGPError) -> Void) throws -> [SecretKey]

    package private(set) var imports: [PendingImport] = []
    /// The revocations that stand by themselves, which the user hears of if they revoke nothing.
    package var bareRevocations: [Signature] = []
    /// Every revocation in the input.
    package var allRevocations: [Signature] = []
    package private(set) var skipped: [KeyFile.Skipped] = []

    package init(_ imports: [PendingImport]) { self.imports = imports }

    /// Opens locked secrets with `unlock`, and takes only secrets that are shown to belong to their certificate.
    package init(_ file: KeyFile, _ resources: Resources, unlock: Unlock) throws {
        try self.init(file, threads: resources.threads) {
            try $0.unlockedSecrets($1, resources, unlock: unlock, skipping: $2)
        }
    }

    package init(_ file: KeyFile, threads: any Threads, secrets: Secrets) throws {
        (bareRevocations, allRevocations, skipped) = (file.revocations, file.allRevocations, file.skipped)
        let checked: [Result<Certificate, any Error>] = try threads.map(file.certificates) { parsed in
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

    package var hasSecrets: Bool { imports.contains { !$0.secrets.isEmpty } }

    package var hasSomethingToKeep: Bool {
        !allRevocations.isEmpty || imports.contains(where: \.certificate.hasSelfSignature)
    }
}

/// A verified certificate on its way into the store, with the secrets that came with it.
package struct PendingImport: Sendable {
    package var certificate: Certificate
    package var secrets: [SecretKey]
    /// Secrets that come from outside exist there too.
    package var isBackedUp: Bool
    package var omittedSignatures: Int

    package init(
        certificate: Certificate, secrets: [SecretKey] = [], isBackedUp: Bool = true, omittedSignatures: Int = 0
    ) {
        self.certificate = certificate
        self.secrets = secrets
        self.isBackedUp = isBackedUp
        self.omittedSignatures = omittedSignatures
    }
}

extension [PendingImport] {
    /// Merges the copies of each certificate into one.
    package func joined() -> [PendingImport] {
        let copies: [Fingerprint: [PendingImport]] = Dictionary(grouping: self, by: \.certificate.fingerprint)
        return unique(by: \.certificate.fingerprint).map { first in
            let all: [PendingImport] = copies[first.certificate.fingerprint] ?? []
            return PendingImport(
                certificate: first.certificate.merging(all.dropFirst().map(\.certificate)),
                secrets: all.flatMap(\.secrets).unique(by: \.publicKey.fingerprint), isBackedUp: first.isBackedUp,
                omittedSignatures: all.reduce(0) { $0 + $1.omittedSignatures })
        }
    }
}

extension Certificate {
    /// Anyone can append a secret subkey to another's certificate, which must not make that key the user's own. So one
    /// of the secrets has to be of a key that the owner has signed for, and to have been checked against that key.
    /// Beside such a secret, a subkey's whose protection is unknown is left out, and one that cannot be checked stays.
    fileprivate func unlockedSecrets(
        _ packets: [SecretKeyPacket], _ resources: Resources, unlock: VerifiedKeys.Unlock,
        skipping skip: (OpenPGPError) -> Void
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
                secrets.append(try packet.needsPassword ? unlock(packet, self) : packet.unlock(with: nil, resources))
            }
        }
        guard secrets.contains(where: { proving.contains($0.publicKey.fingerprint) }) else {
            throw omitted.first ?? unproven
        }
        omitted.forEach(skip)
        return secrets
    }
}
