import Primitives

// What others say about a certificate's user IDs (RFC 9580, 5.2.1.4).

extension ParsedCertificate {
    /// Like `verified`, but a user ID that only others have signed stays. The policy still sees it as unbound.
    package func verifiedKeepingCertifiedUserIDs() throws -> Certificate {
        let certified: [Component] = components.filter { $0.userID != nil && !$0.foreignPackets.isEmpty }
            .map { Component(subject: $0.subject, foreignPackets: $0.foreignPackets) }
        let certificate: Certificate = try verified()
        return certificate.with(certificate.components + certified)
    }
}

extension ValidCertificate {
    /// Why the primary key may not certify at this certificate's time.
    package var certifyingProblem: KeyProblem? {
        primaryKey.problem(at: time) ?? primaryKey.key.signingProblem
            ?? (primaryKey.flags.contains(.certify) ? nil : .noSigningKey)
    }
}

extension Certificate {
    /// With `userID` certified by `key`, and added if it was not there. The owner's key makes a self-signature.
    package func certified(as userID: UserID, by key: SecretKey, at time: Time) throws -> Certificate {
        let certifier = Certifier(primaryKey: key, at: time)
        guard key.publicKey.fingerprint != fingerprint else {
            let valid: ValidCertificate = try validated(at: time)
            return valid.binds(userID) ? self : try certifier.adding(userID, to: valid)
        }
        let packet: Packet = try certifier.certification(of: userID, on: primaryKey).packet
        let component = Component(subject: .userID(userID), foreignPackets: [packet])
        return with(components + [component])
    }

    /// Whether `authority`'s last word on `userID`, up to `time`, is a good certification. A revocation counts
    /// whatever its hash and the state of its key, and also where it is pending.
    package func isCertified(as userID: UserID, by authority: Certificate, at time: Time, now: Time) -> Bool {
        guard let component = components.first(where: { $0.userID == userID }) else { return false }
        func isMade(_ signature: Signature) -> Bool {
            signature.created <= time && signature.mayBeBy(authority.fingerprint)
                && isValid(signature, over: component, by: authority.primaryKey)
        }
        let made: [Signature] = (component.selfSignatures + component.foreignSignatures).filter(isMade)
        guard !made.isEmpty, let last = (made + pendingRevocations.filter(isMade)).max(by: Signature.isOlder),
            last.type.isCertification, last.bindingProblem == nil, last.expires.map({ time < $0 }) ?? true,
            // Collisions in SHA-1 are enough to forge what someone else signs.
            authority.fingerprint == fingerprint || !last.hashAlgorithm.isWeak,
            let signer = try? authority.validated(at: last.created, now: now).primaryKey
        else { return false }
        return signer.problem(at: last.created, isPast: true) == nil && signer.key.verifyingProblem == nil
            && signer.flags.contains(.certify)
    }

    /// The keys that claim to have certified a user ID, each once. Nothing has been verified.
    package var claimedCertifiers: [KeyHandle] {
        components.filter { $0.userID != nil }.flatMap(\.foreignSignatures).compactMap(\.issuer)
            .filter { !$0.matches(fingerprint) }.unique
    }

    /// Without the signatures on user IDs that name one of `authorities` as their maker, and are by none of them.
    package func withoutForgeries(ofAny authorities: [PublicKey]) -> Certificate {
        changing { component in
            guard component.userID != nil else { return }
            let subject = Component(subject: component.subject)
            component.foreignPackets.removeAll { packet in
                guard let signature = try? Signature(packet.body), let issuer = signature.issuer else { return false }
                let named: [PublicKey] = authorities.filter { issuer.matches($0.fingerprint) }
                return !named.isEmpty && !named.contains { isValid(signature, over: subject, by: $0) }
            }
        }
    }

    private func isValid(_ signature: Signature, over component: Component, by key: PublicKey) -> Bool {
        component.takes(signature.type)
            && signature.isValid(
                over: component.signedBytes(under: primaryKey, signatureVersion: signature.version), by: key)
    }
}

extension Component {
    var foreignSignatures: [Signature] {
        foreignPackets.filter { $0.type == .signature }.compactMap { try? Signature($0.body) }
    }
}

extension ValidCertificate {
    /// Whether the owner claims `userID`, and has not taken it back.
    package func binds(_ userID: UserID) -> Bool { userIDs.contains { $0.userID == userID && !$0.isRevoked } }

    /// The same for any user ID with `address`.
    package func binds(address: String) -> Bool { userIDs.contains { !$0.isRevoked && $0.userID.hasAddress(address) } }

    /// Whether the owner has revoked `userID` or let it lapse. A revocation needs no binding beside it to count.
    package func disowns(_ userID: UserID) -> Bool {
        if let bound = userIDs.first(where: { $0.userID == userID }) { return bound.isRevoked }
        return certificate.components.contains {
            $0.userID == userID && $0.selfSignatures.contains(where: \.type.isRevocation)
        }
    }
}
