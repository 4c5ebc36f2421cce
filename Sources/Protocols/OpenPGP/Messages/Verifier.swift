import Primitives

/// Whose signatures count, and whether a message must have one.
package struct SignaturePolicy {
    package let signers: any CertificateProvider
    let requiresValidSignature: Bool
    /// Leaves it to `furtherRule` to refuse a signature that is dated in the future.
    package var acceptsFutureDates: Bool = false
    /// The purpose that a signature must state. Without one, only a signature that states none counts.
    package var purpose: SignaturePurpose?
    /// Returns why a signature that is otherwise valid does not count, or nil if it does.
    package var furtherRule: (Signature, Verdict.Signer, _ now: Time) -> String? = { _, _, _ in nil }

    package init(signers: any CertificateProvider, requiresValidSignature: Bool) {
        self.signers = signers
        self.requiresValidSignature = requiresValidSignature
    }

    /// The policy for a message whose signatures are of no interest. None is valid, and none is required.
    package static var ignoringSignatures: SignaturePolicy {
        SignaturePolicy(signers: FileSigners(KeyFile()), requiresValidSignature: false)
    }
}

/// The certificates whose signatures count.
package protocol CertificateProvider {
    /// Returns those that may hold the key `issuer`, which is nil for a signature that names none.
    func certificates(holding issuer: KeyHandle?, signedAt time: Time, now: Time) throws -> [Certificate]

    /// Returns a hard revocation of `key` that is known from anywhere. It is asked for the signing key and for its
    /// primary key before a signature is called good.
    func hardRevocation(of key: PublicKey) throws -> Revocation?
}

/// The certificates in some files, with the revocations that the files and a store have for them.
package final class FileSigners: CertificateProvider {
    fileprivate let revocations: KnownRevocations
    private let store: (any CertificateStore)?
    private var holders: [KeyHandle?: [Certificate]] = [:]

    package init(_ file: KeyFile, store: (any CertificateStore)? = nil) {
        revocations = KnownRevocations(in: file)
        self.store = store
    }

    package func certificates(holding issuer: KeyHandle?, signedAt _: Time, now _: Time) throws -> [Certificate] {
        let found: [Certificate] = try holders[issuer] ?? revocations.certificates(holding: issuer, store: store)
        holders[issuer] = found
        return found
    }

    package func hardRevocation(of key: PublicKey) throws -> Revocation? {
        try revocations.hardRevocation(of: key, store: store)
    }
}

/// The certificates of a store that the user has named, beside those in some files.
package final class NamedSigners: CertificateProvider {
    package typealias Named = (query: String, certificate: Certificate)

    private let files: FileSigners
    /// Each certificate has the revocations that the files have for it.
    private var named: [Named] = []
    /// The hard revocations of the keys by which signers were named.
    private var voided: [Fingerprint: Revocation] = [:]

    package init(_ signers: [Named], in store: any CertificateStore, beside file: KeyFile?) throws {
        files = FileSigners(file ?? KeyFile(), store: store)
        let revocations: KnownRevocations = files.revocations
        for (query, certificate) in signers {
            if let revocation = try revocations.hardRevocation(voiding: certificate, namedBy: query, store: store) {
                voided[certificate.fingerprint] = revocation
            }
            let known: [Certificate] =
                file == nil ? [certificate] : try revocations.apply(to: [certificate], store: store)
            named += known.map { (query, $0) }
        }
    }

    /// Returns the signers whose name is a user ID that is revoked or not valid.
    package func withdrawnNames(at now: Time) -> [Named] {
        named.filter { !$0.certificate.answers(to: $0.query, at: now, now: now) }
    }

    package func certificates(holding issuer: KeyHandle?, signedAt time: Time, now: Time) throws -> [Certificate] {
        let answering: [Named] = named.filter { $0.certificate.answers(to: $0.query, at: time, now: now) }
        // Either copy may know of a renewal that the other lacks.
        return try (answering.map(\.certificate) + files.certificates(holding: issuer, signedAt: time, now: now))
            .joined()
    }

    package func hardRevocation(of key: PublicKey) throws -> Revocation? {
        try voided[key.fingerprint] ?? files.hardRevocation(of: key)
    }
}

/// Verifies signatures on documents by the policy.
struct Verifier {
    let policy: SignaturePolicy
    let now: Time

    /// `decryption` says how the message was decrypted, if it was encrypted.
    func verdict(on document: DocumentSignature, decryption: DecryptionResult? = nil) throws -> Verdict {
        let signature: Signature
        switch document.parsed {
        case .success(let parsed): signature = parsed
        case .failure(let error): return Verdict(signature: nil, signer: nil, problem: .unreadable(error))
        }
        if !signature.publicKeyAlgorithm.isSupported || !signature.hashAlgorithm.isSupported {
            let name: String =
                signature.hashAlgorithm.isSupported ? "\(signature.publicKeyAlgorithm)" : "\(signature.hashAlgorithm)"
            return Verdict(signature: signature, signer: nil, problem: .unreadable(.unsupportedAlgorithm(name)))
        }
        if let error = signature.publicKeyAlgorithm.unavailability {
            return Verdict(signature: signature, signer: nil, problem: .unreadable(error))
        }
        // A key ID proves nothing and a subkey can be in several certificates, so all are tried.
        var verdicts: [Verdict] = []
        for certificate in try policy.signers.certificates(
            holding: signature.issuer, signedAt: signature.created, now: now)
        {
            for key in certificate.keys where signature.mayBeBy(key.fingerprint) {
                let signer = Verdict.Signer(certificate: certificate, key: key)
                let problem: SignatureProblem? = problem(signature, document.digests, signer, decryption)
                verdicts.append(Verdict(signature: signature, signer: signer, problem: problem))
            }
        }
        verdicts.sort { $0.rank.lexicographicallyPrecedes($1.rank) }
        if let good = verdicts.first(where: \.isGood), let signer = good.signer {
            if let stolen = verdicts.first(where: { $0.isUnderHardRevocation(of: signer.key) }) { return stolen }
            let checked: [Verdict] = try verdicts.filter(\.isGood).map(confirmed)
            guard var best = checked.first(where: \.isGood) else { return try confirmed(good) }
            best.validUnder = checked.filter(\.isGood).compactMap(\.signer?.certificate.fingerprint)
            return best
        }
        if let informative = verdicts.first(where: { $0.problem != .doesNotMatch }) { return informative }
        // A signature that names no issuer was tried on every key, so a mismatch says nothing about any of them.
        if signature.issuer != nil, let mismatch = verdicts.first { return mismatch }
        return Verdict(signature: signature, signer: nil, problem: .unknownKey)
    }

    /// Holds a signature that is good by its certificate to the revocations known elsewhere, and to the further rule.
    private func confirmed(_ good: Verdict) throws -> Verdict {
        guard let signature = good.signature, let signer = good.signer else { return good }
        let revocation: Revocation? =
            try policy.signers.hardRevocation(of: signer.key)
            ?? policy.signers.hardRevocation(of: signer.certificate.primaryKey)
        if let revocation { return Verdict(signature: signature, signer: signer, problem: .key(.revoked(revocation))) }
        let objection: String? = policy.furtherRule(signature, signer, now)
        return Verdict(signature: signature, signer: signer, problem: objection.map(SignatureProblem.furtherRule))
    }

    private func problem(
        _ signature: Signature, _ digests: [[UInt8]], _ signer: Verdict.Signer, _ decryption: DecryptionResult?
    ) -> SignatureProblem? {
        guard signature.type.isDocument else { return .notOverDocument(signature.type) }
        guard !signature.hashAlgorithm.isWeak else { return .weakHash(signature.hashAlgorithm) }
        if let problem = signer.key.verifyingProblem { return .key(problem) }
        guard digests.contains(where: { signature.isValid(digest: $0, by: signer.key) }) else { return .doesNotMatch }
        let critical: [[UInt8]] = signature.hashed.filter(\.voidsSignature).map(\.bytes)
        let purpose: [UInt8]? = policy.purpose?.notation.bytes
        guard critical.allSatisfy({ $0 == purpose }) else { return .unknownCriticalSubpacket }
        guard purpose == nil || !critical.isEmpty else { return .furtherRule("it was made for a document") }
        let now: Time = policy.acceptsFutureDates ? max(self.now, signature.created) : self.now
        guard !signature.created.isInFuture(at: now) else { return .inFuture(signature.created, now: now) }
        guard !signer.key.created.isInFuture(at: signature.created) else { return .olderThanKey }
        do {
            try signer.certificate.validated(at: signature.created, now: now).checkCouldSign(signer.key)
        } catch {
            return .key(error)
        }
        if let expires = signature.expires, expires <= now { return .expired(expires) }
        return Self.reachedItsRecipient(signature, decryption) ? nil : .meantForOthers
    }

    /// Checks the intended recipients (RFC 9580, 5.2.3.36). A password names no recipient, so nothing can be said
    /// against it.
    private static func reachedItsRecipient(_ signature: Signature, _ decryption: DecryptionResult?) -> Bool {
        let intended: [Fingerprint?] = signature.intendedRecipients
        guard !intended.isEmpty else { return true }
        guard let decryption else { return false }
        guard let recipient = decryption.recipient else { return true }
        return intended.contains(recipient)
    }
}

/// What became of one signature.
package struct Verdict: Sendable {
    package struct Signer: Sendable {
        package let certificate: Certificate
        /// The primary key or the subkey that the signature names.
        package let key: PublicKey

        package init(certificate: Certificate, key: PublicKey) {
            self.certificate = certificate
            self.key = key
        }
    }

    /// The signature, or nil if it could not be read.
    package let signature: Signature?
    /// The signer, or nil if the key is not at hand. Unless the verdict is good, this is only whom the signature names.
    package let signer: Signer?
    package let problem: SignatureProblem?
    /// Every certificate under which the signature is good. A subkey can be in several.
    fileprivate(set) var validUnder: [Fingerprint] = []

    package var isGood: Bool { problem == nil }

    /// Returns whether `copy` alone shows that the signer could sign. It is a copy of one of the certificates under
    /// which the signature is good.
    package func isSupported(by copy: Certificate, now: Time) -> Bool {
        guard let signature, let signer, validUnder.contains(copy.fingerprint) else { return false }
        return (try? copy.validated(at: signature.created, now: now).checkCouldSign(signer.key)) != nil
    }

    fileprivate func isUnderHardRevocation(of key: PublicKey) -> Bool {
        !isGood && signer?.key.fingerprint == key.fingerprint && signer?.certificate.hardRevocation(of: key) != nil
    }

    /// Orders the certificates that hold the signing key, whatever order they came in. Its own comes first.
    fileprivate var rank: [UInt8] {
        guard let signer else { return [] }
        return [signer.key.fingerprint == signer.certificate.fingerprint ? 0 : 1] + signer.certificate.fingerprint.bytes
    }
}

package enum SignatureProblem: Equatable, Sendable, CustomStringConvertible {
    case unreadable(OpenPGPError)
    /// The check never ran, which says nothing for or against the signature.
    case unknownKey
    case doesNotMatch
    case notOverDocument(SignatureType)
    case weakHash(HashAlgorithm)
    case unknownCriticalSubpacket
    case inFuture(Time, now: Time)
    case olderThanKey
    case expired(Time)
    case meantForOthers
    case key(KeyProblem)
    /// The reason that `SignaturePolicy.furtherRule` gave.
    case furtherRule(String)

    package var description: String {
        switch self {
        case .unreadable(let error): error.description
        case .unknownKey: "the signer's key is not known"
        case .doesNotMatch: "the signature does not match the data"
        case .notOverDocument(let type): "it is a \(type) signature, not one over data"
        case .weakHash(let hash): "it uses \(hash), which is too weak"
        case .unknownCriticalSubpacket: "it has an unknown critical subpacket or notation"
        case .inFuture(let created, let now):
            "it is dated in the future, \(created.dateAndTime), while this clock says \(now.dateAndTime)"
        case .olderThanKey: "it is older than its key"
        case .expired(let time): "the signature expired on \(time.date)"
        case .meantForOthers: "it was made for other intended recipients, and passed on"
        case .key(let problem): problem.description
        case .furtherRule(let reason): reason
        }
    }
}
