import Primitives

/// Judges signatures on documents by the policy.
package struct Verifier {
    private let now: Time
    private let certificates: (KeyHandle?) throws -> [Certificate]
    private let hardRevocation: (PublicKey) throws -> Revocation?

    /// `certificates` gives those that may hold a key. It gets nil for a signature that names no issuer.
    /// `hardRevocation` gives one that is known apart from them, and is asked about the signing key and
    /// its primary key before a signature is called good.
    package init(
        now: Time, certificates: @escaping (KeyHandle?) throws -> [Certificate],
        hardRevocation: @escaping (PublicKey) throws -> Revocation? = { _ in nil }
    ) {
        self.now = now
        self.certificates = certificates
        self.hardRevocation = hardRevocation
    }

    /// `opening` says how the message was decrypted, if it was encrypted.
    package func verdict(on document: DocumentSignature, opening: Decrypter.Opening? = nil) throws -> Verdict {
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
        // A key ID proves nothing and a subkey can be in several certificates, so all are tried.
        var verdicts: [Verdict] = []
        for certificate in try certificates(signature.issuer) {
            for key in certificate.keys where signature.mayBeBy(key.fingerprint) {
                let signer = Verdict.Signer(certificate: certificate, key: key)
                let problem: SignatureProblem? = problem(signature, document.digests, signer, opening)
                verdicts.append(Verdict(signature: signature, signer: signer, problem: problem))
            }
        }
        verdicts.sort { $0.rank.lexicographicallyPrecedes($1.rank) }
        if let good = verdicts.first(where: \.isGood), let signer = good.signer {
            if let stolen = verdicts.first(where: { $0.isUnderHardRevocation(of: signer.key) }) { return stolen }
            let checked: [Verdict] = try verdicts.filter(\.isGood).map(heedingHardRevocations)
            return try checked.first(where: \.isGood) ?? heedingHardRevocations(good)
        }
        return verdicts.first { $0.problem != .doesNotMatch }
            ?? verdicts.first { _ in signature.issuer != nil }
            ?? Verdict(signature: signature, signer: nil, problem: .unknownKey)
    }

    private func heedingHardRevocations(_ good: Verdict) throws -> Verdict {
        guard let signer = good.signer,
            let revocation = try hardRevocation(signer.key) ?? hardRevocation(signer.certificate.primaryKey)
        else { return good }
        return Verdict(signature: good.signature, signer: signer, problem: .key(.revoked(revocation)))
    }

    private func problem(
        _ signature: Signature, _ digests: [[UInt8]], _ signer: Verdict.Signer, _ opening: Decrypter.Opening?
    ) -> SignatureProblem? {
        guard signature.type.isDocument else { return .notOverDocument(signature.type) }
        guard !signature.hashAlgorithm.isWeak else { return .weakHash(signature.hashAlgorithm) }
        if let problem = signer.key.verifyingProblem { return .key(problem) }
        guard digests.contains(where: { signature.isValid(digest: $0, by: signer.key) }) else { return .doesNotMatch }
        guard !signature.hasUnknownCriticalSubpacket else { return .unknownCriticalSubpacket }
        guard signature.created <= now + Policy.clockTolerance else { return .inFuture(signature.created, now: now) }
        guard signer.key.created <= signature.created + Policy.clockTolerance else { return .olderThanKey }
        do {
            try signer.certificate.validated(at: signature.created, now: now).checkCouldSign(signer.key)
        } catch {
            return .key(error)
        }
        if let expires = signature.expires, expires <= now { return .expired(expires) }
        return Self.reachedItsRecipient(signature, opening) ? nil : .meantForOthers
    }

    /// RFC 9580, 5.2.3.36. A password names no recipient, so nothing can be said against it.
    private static func reachedItsRecipient(_ signature: Signature, _ opening: Decrypter.Opening?) -> Bool {
        let intended: [Fingerprint?] = signature.intendedRecipients
        guard !intended.isEmpty else { return true }
        guard let opening else { return false }
        guard let recipient = opening.recipient else { return true }
        return intended.contains(recipient)
    }
}

/// What became of one signature.
package struct Verdict: Sendable {
    package struct Signer: Sendable {
        package let certificate: Certificate
        /// The primary key or the subkey that the signature names.
        package let key: PublicKey
    }

    /// Nil where it could not be read.
    package let signature: Signature?
    /// Nil where the key is not at hand. Unless the verdict is good, this is only whom the signature names.
    package let signer: Signer?
    package let problem: SignatureProblem?

    package var isGood: Bool { problem == nil }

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
        }
    }
}
