import Primitives

/// Makes the signatures that only a primary key can make, all dated `time`.
package struct Certifier {
    private let key: SecretKey
    private let time: Time

    package init(primaryKey: SecretKey, at time: Time) {
        key = primaryKey
        self.time = time
    }

    /// A new certificate whose primary key certifies and signs, with `subkeys` for encryption.
    package func makeCertificate(userIDs: [UserID], subkeys: [PublicKey], preferences: Preferences, expires: Time?)
        throws -> Certificate
    {
        let primary: PublicKey = key.publicKey
        let properties: [Subpacket] =
            [Self.flags([.certify, .sign])] + Self.expiry(expires, of: primary) + preferences.subpackets
        var certificate: Certificate = Certificate(primaryKey: primary, components: [])
        if primary.version == 6 || userIDs.isEmpty {
            certificate = try adding(.directKey, over: .primaryKey(primary), properties, to: certificate)
        }
        for userID in userIDs {
            let subpackets: [Subpacket] =
                (primary.version == 6 ? [] : properties) + (userID == userIDs.first ? [Self.primaryMark] : [])
            certificate = try adding(.positiveCertification, over: .userID(userID), subpackets, to: certificate)
        }
        return try subkeys.reduce(certificate) { try adding(encryptionKey: $1, expires: expires, to: $0) }
    }

    package func adding(encryptionKey: PublicKey, expires: Time?, to certificate: Certificate) throws -> Certificate {
        let subpackets: [Subpacket] = [Self.flags(.encrypt)] + Self.expiry(expires, of: encryptionKey)
        return try adding(.subkeyBinding, over: .subkey(encryptionKey), subpackets, to: certificate)
    }

    package func adding(signingKey: SecretKey, expires: Time?, to certificate: Certificate) throws -> Certificate {
        let subkey: PublicKey = signingKey.publicKey
        let subpackets: [Subpacket] =
            [Self.flags(.sign), Self.embedded(try backSignature(by: signingKey))] + Self.expiry(expires, of: subkey)
        return try adding(.subkeyBinding, over: .subkey(subkey), subpackets, to: certificate)
    }

    /// The primary user ID stays what it was.
    package func adding(_ userID: UserID, to valid: ValidCertificate) throws -> Certificate {
        var certificate: Certificate = valid.certificate
        // The newest signature decides the expiry, which may have been renewed on another user ID than the primary one.
        let statesExpiry: Bool = key.publicKey.version != 6 || valid.userIDs.first?.binding.keyValidityPeriod != nil
        let expiry: [Subpacket] = statesExpiry ? Self.expiry(valid.primaryKey.expires, of: key.publicKey) : []
        // Unmarked, the newest user ID would become the primary one.
        if let first = valid.userIDs.first, !first.isRevoked, !first.binding.marksPrimaryUserID {
            let subpackets: [Subpacket] = Self.properties(of: first.binding) + expiry + [Self.primaryMark]
            certificate = try adding(.positiveCertification, over: .userID(first.userID), subpackets, to: certificate)
        }
        let inherited: [Subpacket] = key.publicKey.version == 6 ? [] : Self.properties(of: valid.primaryKey.binding)
        let subpackets: [Subpacket] = inherited.filter { $0.kind != .primaryUserID } + expiry
        return try adding(.positiveCertification, over: .userID(userID), subpackets, to: certificate)
    }

    /// Binds anew each unrevoked component that `isChosen` picks, with this expiry and its other properties as they were.
    /// `uses` are taken away. `secret` is asked for a signing subkey whose back-signature must be made again.
    package func renewing(
        _ certificate: Certificate, expires: Time?, droppingOutdated: Bool = false, withdrawing uses: KeyFlags = [],
        where isChosen: (Component) -> Bool,
        secret: (PublicKey) throws -> SecretKey?
    ) throws -> Certificate {
        let valid: ValidCertificate? = try? certificate.validated(at: time)
        let primaryUserID: UserID? = valid?.userIDs.first?.userID
        return try certificate.components.filter(isChosen).reduce(certificate) { renewed, component in
            // The newest, even where the policy refuses its hash: that is how such a key is mended.
            guard let old = component.selfSignatures.sorted(by: Signature.isOlder).last, !old.type.isRevocation,
                component.key == nil || component.revocation == nil
            else { return renewed }
            var subpackets: [Subpacket] = Self.properties(of: old)
            if droppingOutdated { subpackets = subpackets.compactMap(\.withoutOutdatedCapabilities) }
            if let flags = old.keyFlags ?? valid?.primaryKey.flags, !flags.isDisjoint(with: uses) {
                subpackets = subpackets.filter { $0.kind != .keyFlags } + [Self.flags(flags.subtracting(uses))]
            }
            if component.key != nil || key.publicKey.version != 6 || old.keyValidityPeriod != nil {
                subpackets += Self.expiry(expires, of: component.key ?? key.publicKey)
            }
            if component.userID != nil, component.userID == primaryUserID, !old.marksPrimaryUserID {
                subpackets.append(Self.primaryMark)
            }
            if case .subkey(let subkey) = component.subject, !old.embeddedSignatures.isEmpty {
                subpackets += try backSignatures(by: subkey, replacing: old.embeddedSignatures, secret: secret)
            }
            return try adding(old.type, over: component.subject, subpackets, to: renewed)
        }
    }

    /// The signature that revokes the primary key, a subkey or a user ID.
    package func revocation(of subject: Component.Subject, reason: RevocationReason) throws -> Signature {
        let type: SignatureType =
            switch subject {
            case .primaryKey: .keyRevocation
            case .subkey, .unknownSubkey: .subkeyRevocation
            case .userID, .userAttribute: .certificationRevocation
            }
        return try sign(type, over: subject, [Subpacket(.revocationReason, [reason.id])])
    }

    package func revoking(_ subject: Component.Subject, reason: RevocationReason, in certificate: Certificate) throws
        -> Certificate
    {
        try checkOwns(certificate)
        return certificate.adding(try revocation(of: subject, reason: reason), to: subject)
    }

    /// Vouches that `userID` belongs to someone else's `primaryKey`.
    package func certification(of userID: UserID, on primaryKey: PublicKey) throws -> Signature {
        let subject: [UInt8] = Component(subject: .userID(userID)).signedBytes(under: primaryKey)
        return try SignatureDraft(.genericCertification, by: key).sign(subject, at: time, subpackets: [])
    }

    private func backSignatures(
        by subkey: PublicKey, replacing old: [Signature], secret: (PublicKey) throws -> SecretKey?
    )
        throws -> [Subpacket]
    {
        var signatures: [Signature] = old
        if old.contains(where: \.hashAlgorithm.isWeak), subkey.signingProblem == nil, let signer = try secret(subkey) {
            signatures = [try backSignature(by: signer)]
        }
        return signatures.map(Self.embedded)
    }

    private func backSignature(by signer: SecretKey) throws -> Signature {
        let subject: [UInt8] = Component(subject: .subkey(signer.publicKey)).signedBytes(under: key.publicKey)
        return try SignatureDraft(.primaryKeyBinding, by: signer).sign(subject, at: time, subpackets: [])
    }

    private static func embedded(_ signature: Signature) -> Subpacket {
        Subpacket(.embeddedSignature, [UInt8](revealing: signature.packet.body))
    }

    private func adding(
        _ type: SignatureType, over subject: Component.Subject, _ subpackets: [Subpacket], to certificate: Certificate
    ) throws -> Certificate {
        try checkOwns(certificate)
        return certificate.adding(try sign(type, over: subject, subpackets), to: subject)
    }

    /// What is added to a certificate is not verified again, so it must come from that certificate's key.
    private func checkOwns(_ certificate: Certificate) throws {
        guard certificate.fingerprint == key.publicKey.fingerprint else {
            throw OpenPGPError.cannotSign(with: certificate.fingerprint, .noSecret)
        }
    }

    private func sign(_ type: SignatureType, over subject: Component.Subject, _ subpackets: [Subpacket]) throws
        -> Signature
    {
        let bytes: [UInt8] = Component(subject: subject).signedBytes(under: key.publicKey)
        return try SignatureDraft(type, by: key).sign(bytes, at: time, subpackets: subpackets)
    }

    private static let primaryMark: Subpacket = Subpacket(.primaryUserID, [1])

    private static func flags(_ flags: KeyFlags) -> Subpacket { Subpacket(.keyFlags, [flags.rawValue], critical: true) }

    /// A period of zero would mean "never", so the shortest is one second.
    private static func expiry(_ expires: Time?, of key: PublicKey) -> [Subpacket] {
        guard let expires else { return [] }
        return [Subpacket(.keyExpirationTime, Time(seconds: max(1, expires - key.created)).octets, critical: true)]
    }

    /// What a self-signature says about its subject, as against what it says about itself. The expiry is left out.
    private static func properties(of signature: Signature) -> [Subpacket] {
        let own: [Subpacket.Kind?] = [
            .creationTime, .expirationTime, .keyExpirationTime, .issuerKeyID, .issuerFingerprint, .embeddedSignature,
        ]
        return signature.hashed.filter { !own.contains($0.kind) && !$0.voidsSignature }
    }
}
