import OpenPGP
import Primitives

/// The certificates, secret keys and revocations of one or more inputs. Nothing in it has been verified.
package struct KeyFile: Sendable {
    /// Something that was passed over, and why.
    package struct Skipped: Sendable {
        /// Its fingerprint or user ID, where it has one.
        package let name: String?
        package let error: any Error

        /// Whether it was a key, and not a message or a signature beside the keys.
        fileprivate var isKey: Bool { if case OpenPGPError.unexpected = error { false } else { true } }
    }

    package private(set) var certificates: [ParsedCertificate] = []
    /// Those that stand by themselves.
    package private(set) var revocations: [Signature] = []
    package private(set) var skipped: [Skipped] = []

    package init() {}

    /// Adds what the input holds. A bad certificate, or a block of another kind, is skipped; an input with nothing
    /// else throws the reason.
    package mutating func read(_ intake: Intake) throws {
        let before: (usable: Int, skipped: Int) = (certificates.count + revocations.count, skipped.count)
        while let section = try intake.next() {
            do {
                guard case .packets(let source, _) = section else {
                    throw OpenPGPError.unexpected(.signedMessage, wanted: .key)
                }
                try read(KeyringReader(source))
            } catch let error as OpenPGPError {
                skipped.append(Skipped(name: nil, error: error))
            }
        }
        guard certificates.count + revocations.count > before.usable else {
            throw skipped.dropFirst(before.skipped).first?.error ?? KeyringError.noKeysInInput
        }
    }

    private mutating func read(_ reader: KeyringReader) throws {
        while let entry = try reader.next() {
            switch entry {
            case .certificate(let certificate): certificates.append(certificate)
            case .revocation(let revocation): revocations.append(revocation)
            case .unreadable(let name, let error): skipped.append(Skipped(name: name, error: error))
            }
        }
    }

    package mutating func append(_ other: KeyFile) {
        certificates += other.certificates
        revocations += other.revocations
        skipped += other.skipped
    }

    /// Everyone in the file, to encrypt to. Nobody is left out without a word: one that cannot be used throws.
    package func recipients(
        for use: KeyFlags = .encrypt, at time: Time, found: (Certificate, Recipient) -> Void = { _, _ in }
    ) throws -> [Recipient] {
        if let unreadable = skipped.first(where: \.isKey) { throw unreadable.error }
        guard !certificates.isEmpty else { throw OpenPGPError.unexpected(.revocation, wanted: .publicKey) }
        return try revoked(certificates.map { try $0.verified() }).map { certificate in
            do throws(KeyProblem) {
                let recipient: Recipient = try certificate.validated(at: time).recipient(for: use)
                found(certificate, recipient)
                return recipient
            } catch {
                throw OpenPGPError.cannotEncrypt(to: certificate.fingerprint, error)
            }
        }
    }

    /// Every certificate once, with all that others have signed. One that cannot be read throws.
    package func wholeCertificates() throws -> [Certificate] {
        if let unreadable = skipped.first { throw unreadable.error }
        guard !certificates.isEmpty else { throw OpenPGPError.unexpected(.revocation, wanted: .key) }
        return revoked(try certificates.map { try $0.verifiedKeepingCertifiedUserIDs() })
    }

    /// The certificates that hold a key, or all for nil. Only those are verified, and a bad one is left out.
    package func verified(holding handle: KeyHandle?) -> [Certificate] {
        let wanted: Set<Fingerprint> = Set(certificates.filter { handle.map($0.hasKey) ?? true }.map(\.fingerprint))
        return revoked(certificates.filter { wanted.contains($0.fingerprint) }.compactMap { try? $0.verified() })
    }

    /// Joins the copies of each certificate with the revocations that came for it.
    func revoked(_ copies: [Certificate]) -> [Certificate] {
        copies.joined().map { certificate in
            revocations.filter { $0.issuer?.matches(certificate.fingerprint) ?? true }
                .reduce(certificate) { $0.adding(revocation: $1) ?? $0 }
        }
    }
}

extension ParsedCertificate {
    package var hasSecrets: Bool { !secrets.isEmpty || !omittedSecrets.isEmpty }
}
