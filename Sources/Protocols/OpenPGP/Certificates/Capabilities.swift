import Primitives

extension Subpacket {
    /// LibrePGP's list of AEAD modes, which RFC 9580 reserves.
    private static let reservedAEADPreferences: UInt8 = 34

    /// The subpacket without the algorithms and features that are weak, deprecated or unknown, or nil if it must go.
    var withoutOutdatedCapabilities: Subpacket? {
        guard let kind else { return id == Self.reservedAEADPreferences ? nil : self }
        let kept: [UInt8]
        switch kind {
        case .preferredCiphers: kept = body.filter { SymmetricAlgorithm($0).isCurrent }
        case .preferredHashes: kept = body.filter { HashAlgorithm($0).isSupported && !HashAlgorithm($0).isWeak }
        case .preferredCompression: kept = body.filter { $0 <= 3 }
        case .features: kept = body.prefix(1).map { $0 & (Preferences.Feature.seipdV1 | Preferences.Feature.seipdV2) }
        case .preferredCiphersuites:
            var pairs = Cursor(body)
            kept = (0..<body.count / 2).compactMap { _ in try? Ciphersuite(from: &pairs) }
                .filter { $0.cipher.isCurrent && $0.mode.isSupported }.flatMap(\.bytes)
        default: return self
        }
        return Subpacket(kind, kept, critical: isCritical)
    }
}

extension SymmetricAlgorithm {
    fileprivate var isCurrent: Bool { keySize != nil && !isOutdated }
}

extension Signature {
    fileprivate var advertisesOutdatedCapabilities: Bool {
        hashed.contains { $0.withoutOutdatedCapabilities?.bytes != $0.bytes }
    }
}

extension Component {
    /// Whether the newest self-signature, or a back-signature in it, has a weak hash or advertises what is outdated.
    package var needsNewBinding: Bool {
        guard let newest = newestSelfSignature, !newest.type.isRevocation else { return false }
        return newest.advertisesOutdatedCapabilities
            || ([newest] + newest.embeddedSignatures).contains(where: \.hashAlgorithm.isWeak)
    }

    /// Returns the expiry that the newest self-signature gives `key`, whether or not the policy allows that signature.
    package func statedExpiry(of key: PublicKey) -> Time? {
        newestSelfSignature?.keyValidityPeriod.map { key.created + $0 }
    }

    fileprivate var newestSelfSignature: Signature? {
        selfSignatures.filter { !$0.isDesignation }.max(by: Signature.isOlder)
    }
}

extension Certificate {
    /// The certificate without the superseded self-signatures that advertise something outdated.
    package var withoutOutdatedAdvertisements: Certificate {
        changing { component in
            let newest: [UInt8]? = component.newestSelfSignature?.identity
            component.selfSignatures.removeAll {
                $0.advertisesOutdatedCapabilities && !$0.type.isRevocation && $0.identity != newest
            }
        }
    }

    /// Keeps only the revocations, the signatures that name a revoker, and each component's binding at `time`.
    package func withoutSupersededBindings(at time: Time) -> Certificate {
        changing { component in
            guard let binding = try? component.binding(under: primaryKey, at: time, now: time) else { return }
            let lasting: [Signature] = component.selfSignatures.filter {
                $0.type.isRevocation || !$0.designatedRevokers.isEmpty
            }
            component.selfSignatures = lasting + [binding]
        }
    }

    /// The reason why the primary key cannot make new self-signatures, whatever the old ones say.
    package var renewalProblem: KeyProblem? {
        if let revocation { return .revoked(revocation) }
        return primaryKey.signingProblem ?? (hasSelfSignature ? nil : .noSelfSignature)
    }
}
