import Primitives

/// A secret key that is in no store (RFC 9580, 10.2). Its secrets stay as they came, and are opened only for a use.
package struct TransferableKey {
    package var certificate: Certificate
    /// The secret key packets, stubs included.
    package private(set) var secrets: [SecretKeyPacket]
    /// Why secret subkeys of an unknown kind could not be read.
    package let omitted: [OpenPGPError]

    /// Returns the key as it travels. Throws where that would lose a subkey.
    package func packets() throws -> [Packet] {
        if let reason = omitted.first { throw reason }
        return certificate.packets.map { packet in
            guard packet.type == .publicKey || packet.type == .publicSubkey else { return packet }
            let type: PacketType = packet.type == .publicKey ? .secretKey : .secretSubkey
            let copies: [SecretKeyPacket] = secrets.filter {
                $0.packet.type == type && $0.publicKey.body.elementsEqual(packet.body)
            }
            return (copies.first { !$0.isStub } ?? copies.first)?.packet ?? packet
        }
    }

    /// Returns the newest key that may sign and that opens. A locked one does not stand in the way of the others.
    package func signingSecret(_ passwords: KeyPasswords, at time: Time) throws -> SecretKey {
        var locked: [Fingerprint] = []
        while true {
            do {
                let key: PublicKey = try certificate.validated(at: time).signingKey {
                    secret(of: $0) != nil && !locked.contains($0.fingerprint)
                }
                return try unlock(key, passwords).key
            } catch OpenPGPError.lockedKey(let key) {
                locked.append(key)
            } catch let problem as KeyProblem {
                throw locked.first.map(OpenPGPError.lockedKey)
                    ?? OpenPGPError.cannotSign(with: certificate.fingerprint, problem)
            }
        }
    }

    package func certifyingSecret(_ passwords: KeyPasswords, at time: Time) throws -> SecretKey {
        do {
            if let problem = try certificate.validated(at: time).certifyingProblem { throw problem }
            return try unlock(certificate.primaryKey, passwords).key
        } catch let problem as KeyProblem {
            throw OpenPGPError.cannotCertify(with: certificate.fingerprint, problem)
        }
    }

    /// Returns the certificate with a hard revocation.
    package func revoked(_ passwords: KeyPasswords, at time: Time) throws -> Certificate {
        do {
            let primary: SecretKey = try unlock(certificate.primaryKey, passwords).key
            return try Certifier(primaryKey: primary, at: max(time, certificate.lastChange(asOf: time)))
                .revoking(.primaryKey(certificate.primaryKey), reason: .unspecified, in: certificate)
        } catch let problem as KeyProblem {
            throw OpenPGPError.cannotSign(with: certificate.fingerprint, problem)
        }
    }

    /// Returns the key with every secret under `password`, or under none.
    package func protected(by password: SecretBytes?, cost: PasswordCost, opening passwords: KeyPasswords) throws
        -> TransferableKey
    {
        var key: TransferableKey = self
        key.secrets = secrets.filter(\.isStub)
        try key.add(
            secrets.filter { !$0.isStub }.map { try passwords.unlock($0).key }, under: password, cost: cost,
            passwords.resources)
        return key
    }

    /// Adds the secrets of `keys`, which are in the certificate already.
    package mutating func add(
        _ keys: [SecretKey], under password: SecretBytes?, cost: PasswordCost, _ resources: Resources
    ) throws {
        secrets += try certificate.lock(keys, under: password, cost: cost, resources)
    }

    package func secret(of key: PublicKey) -> SecretKeyPacket? {
        secrets.first { !$0.isStub && $0.publicKey.fingerprint == key.fingerprint }
    }

    package func unlock(_ key: PublicKey, _ passwords: KeyPasswords) throws -> (key: SecretKey, password: SecretBytes?)
    {
        guard let packet = secret(of: key) else { throw KeyProblem.noSecret }
        return try passwords.unlock(packet)
    }
}

extension Certificate {
    /// Returns the packets of these secrets of its own, under `password` or under none.
    package func lock(_ keys: [SecretKey], under password: SecretBytes?, cost: PasswordCost, _ resources: Resources)
        throws -> [SecretKeyPacket]
    {
        try secretPackets(keys, password: password, cost: cost, resources)
            .filter { $0.type == .secretKey || $0.type == .secretSubkey }.map(SecretKeyPacket.init).filter {
                !$0.isStub
            }
    }
}

extension KeyFile {
    /// Returns the secret keys that may be the one named, or all for a hidden recipient. No self-signature is checked:
    /// whatever became of a key, it still opens its messages.
    package func decryptionKeys(_ handle: KeyHandle?, _ passwords: KeyPasswords) -> [DecryptionKeys.Key] {
        certificates.flatMap { owner in
            owner.secrets.filter { !$0.isStub && (handle?.matches($0.publicKey.fingerprint) ?? true) }.map { packet in
                (DeferredKey(packet.publicKey) { try passwords.unlock(packet).key }, owner.fingerprint)
            }
        }
    }

    /// Returns every secret key once. Throws if one cannot be read.
    package func transferableKeys() throws -> [TransferableKey] {
        let copies: [Fingerprint: [ParsedCertificate]] = Dictionary(grouping: certificates, by: \.fingerprint)
        return try wholeCertificates().map { certificate in
            let own: [ParsedCertificate] = copies[certificate.fingerprint] ?? []
            return TransferableKey(
                certificate: certificate, secrets: own.flatMap(\.secrets), omitted: own.flatMap(\.omittedSecrets))
        }
    }

    /// Returns `originals`, each with what this file has for it. Whatever else is in the file is not looked at.
    package func merged(into originals: [Certificate]) throws -> [Certificate] {
        let wanted: Set<Fingerprint> = Set(originals.map(\.fingerprint))
        let updates: [ParsedCertificate] = certificates.filter { wanted.contains($0.fingerprint) }
        return try revoked(originals + updates.map { try $0.verifiedKeepingCertifiedUserIDs() })
    }
}
