import Primitives

/// A certificate as the policy sees it at one time. It may be expired or revoked; the recipients and signers that it
/// hands out are not.
package struct ValidCertificate: Sendable {
    package let certificate: Certificate
    package let time: Time
    /// The primary user ID first, revoked ones last.
    package let userIDs: [BoundUserID]
    package let primaryKey: BoundKey
    package let subkeys: [BoundKey]
    /// The self-signatures that speak for the whole key, the one that counts first.
    let primaryBindings: [Signature]

    package var fingerprint: Fingerprint { certificate.fingerprint }
    package var keys: [BoundKey] { [primaryKey] + subkeys }

    /// Whether a self-signature in force rests on SHA-1.
    package var reliesOnSHA1: Bool {
        (userIDs.filter { !$0.isRevoked }.map(\.binding) + keys.filter { $0.revocation == nil }.map(\.binding))
            .contains { $0.hashAlgorithm == .sha1 }
    }

    fileprivate init(_ certificate: Certificate, at time: Time) throws(KeyProblem) {
        let key: PublicKey = certificate.primaryKey
        let own: Component = certificate.components[0]
        self.certificate = certificate
        self.time = time
        userIDs = certificate.components.compactMap { BoundUserID($0, at: time) }.sorted {
            $0.precedence > $1.precedence
        }

        // Version 6 keeps the key's properties in a Direct Key signature and must have one. Version 4 keeps them
        // with the primary user ID (RFC 9580, 5.2.3.10).
        let direct: Result<Signature, KeyProblem> = own.binding(at: time)
        let named: [Signature] = userIDs.prefix(1).map(\.binding)
        primaryBindings = key.version == 6 ? [try direct.get()] + named : named + [try? direct.get()].compactMap { $0 }
        guard let binding = primaryBindings.first else {
            let identities: [Component] = certificate.components.filter { $0.userID != nil }
            for component in identities + [own] { _ = try component.binding(at: time).get() }
            throw .noSelfSignature
        }
        // GnuPG can renew a version 4 key on some of its user IDs only, and goes by the newest that states an expiry.
        let renewal: Signature? = userIDs.filter { key.version != 6 && !$0.isRevoked }.map(\.binding)
            .filter { $0.created > binding.created && $0.created <= time + Policy.clockTolerance }
            .filter { $0.keyValidityPeriod != nil }.max { $0.created < $1.created }
        primaryKey = BoundKey(key, own, binding: binding, fallback: primaryBindings.last, renewal: renewal)
        subkeys = certificate.components.dropFirst().compactMap { component in
            guard let subkey = component.key, (subkey.version == 6) == (key.version == 6),
                let binding = try? component.binding(at: time).get()
            else { return nil }
            return BoundKey(subkey, component, binding: binding)
        }
    }

    /// Every key that a message should be encrypted to. All are used, since each may live on another device.
    package func recipient(for use: KeyFlags = .encrypt) throws(KeyProblem) -> Recipient {
        let usable: [BoundKey] = try usableKeys(for: use, else: .noEncryptionKey) { $0.key.encryptingProblem }
        return Recipient(primaryKey: primaryKey.key, keys: usable.map(\.key), preferences: preferences)
    }

    /// The newest key that may sign and for which `hasSecret` holds, or `only` the one named.
    package func signingKey(only: KeyHandle? = nil, hasSecret: (PublicKey) -> Bool) throws(KeyProblem) -> PublicKey {
        let usable: [BoundKey] = try usableKeys(for: .sign, only: only, else: .noSigningKey) {
            $0.key.signingProblem ?? backSignatureProblem($0) ?? (hasSecret($0.key) ? nil : .noSecret)
        }
        return usable[0].key
    }

    /// Throws unless `key` could sign data at this certificate's time. A soft revocation voids only what came after it.
    func checkCouldSign(_ key: PublicKey) throws(KeyProblem) {
        if let problem = primaryKey.problem(at: time, isPast: true) { throw problem }
        guard let bound = keys.first(where: { $0.key.fingerprint == key.fingerprint }) else {
            throw .subkey(problem(ofUnbound: key))
        }
        guard bound.flags.contains(.sign) else { throw .noSigningKey }
        if let problem = bound.problem(at: time, isPast: true) ?? key.verifyingProblem ?? backSignatureProblem(bound) {
            throw qualified(problem, of: bound)
        }
    }

    /// At least one key, newest first. With none, throws the problem of the newest that was meant for `use`.
    private func usableKeys(
        for use: KeyFlags, only: KeyHandle? = nil, else absence: KeyProblem, problem: (BoundKey) -> KeyProblem?
    )
        throws(KeyProblem) -> [BoundKey]
    {
        if let problem = primaryKey.problem(at: time) { throw problem }
        let meant: [BoundKey] = keys.reversed().filter { !$0.flags.isDisjoint(with: use) }
            .filter { only?.matches($0.key.fingerprint) ?? true }.sorted { $0.key.created > $1.key.created }
        let problems: [KeyProblem?] = meant.map { key in
            (key.problem(at: time) ?? problem(key)).map { qualified($0, of: key) }
        }
        let usable: [BoundKey] = zip(meant, problems).filter { $0.1 == nil }.map(\.0)
        guard usable.isEmpty else { return usable }
        let bound: Set<Fingerprint> = Set(keys.map(\.key.fingerprint))
        let unbound: PublicKey? = certificate.keys.last { !bound.contains($0.fingerprint) }
        throw problems.first.flatMap { $0 } ?? unbound.map { .subkey(self.problem(ofUnbound: $0)) } ?? absence
    }

    private func problem(ofUnbound key: PublicKey) -> KeyProblem {
        let component: Component? = certificate.components.first { $0.key?.fingerprint == key.fingerprint }
        if let revocation = component?.revocation { return .revoked(revocation) }
        if case .failure(let problem) = component?.binding(at: time) { return problem }
        return .noSelfSignature
    }

    private func backSignatureProblem(_ bound: BoundKey) -> KeyProblem? {
        guard bound.key.fingerprint != fingerprint else { return nil }
        let isCrossCertified: Bool = Component(subject: .subkey(bound.key))
            .hasBackSignature(in: bound.binding, under: certificate.primaryKey)
        return isCrossCertified ? nil : .noBackSignature
    }

    private func qualified(_ problem: KeyProblem, of bound: BoundKey) -> KeyProblem {
        bound.key.fingerprint == fingerprint ? problem : .subkey(problem)
    }
}

extension Certificate {
    /// Throws where no self-signature that the policy allows speaks for the primary key.
    package func validated(at time: Time) throws(KeyProblem) -> ValidCertificate {
        do {
            return try ValidCertificate(self, at: time)
        } catch {
            throw revocation.map(KeyProblem.revoked) ?? error
        }
    }

    /// The revocation of the whole key.
    package var revocation: Revocation? { components[0].revocation }
}

/// A primary key or a subkey, with what its self-signature says.
package struct BoundKey: Sendable {
    package let key: PublicKey
    package let flags: KeyFlags
    package let expires: Time?
    package let revocation: Revocation?
    let binding: Signature

    fileprivate init(
        _ key: PublicKey, _ component: Component, binding: Signature, fallback: Signature? = nil,
        renewal: Signature? = nil
    ) {
        // Keys from before key flags may do whatever their algorithm can.
        let abilities: KeyFlags = KeyFlags(key.algorithm.canSign ? [.certify, .sign] : [])
            .union(key.algorithm.canEncrypt ? .encrypt : [])
        let period: Int? = (renewal ?? binding).keyValidityPeriod ?? fallback?.keyValidityPeriod
        self.key = key
        self.binding = binding
        flags = binding.keyFlags ?? fallback?.keyFlags ?? abilities
        expires = [period.map { key.created + $0 }, binding.expires].compactMap { $0 }.min()
        revocation = component.revocation
    }

    /// Whether its self-signature names a use besides encryption.
    package var hasOtherUses: Bool { binding.keyFlags?.subtracting(.encrypt).isEmpty == false }

    /// Why the key cannot be used at `time`. For a new use any revocation counts, whatever its date.
    package func problem(at time: Time, isPast: Bool = false) -> KeyProblem? {
        if let revocation, !isPast || revocation.reason.isHard || revocation.time < time { return .revoked(revocation) }
        if let expires, expires <= time { return .expired(expires) }
        return key.created > time + Policy.clockTolerance ? .notYetCreated(key.created, now: time) : nil
    }
}

package struct BoundUserID: Sendable {
    package let userID: UserID
    /// Revoked, and not taken up again since; or its self-signature has expired.
    package let isRevoked: Bool
    let binding: Signature

    fileprivate init?(_ component: Component, at time: Time) {
        guard let userID = component.userID, let binding = try? component.binding(at: time).get() else { return nil }
        self.userID = userID
        self.binding = binding
        isRevoked =
            component.selfSignatures.contains { $0.type.isRevocation && $0.created >= binding.created }
            || binding.expires.map { $0 <= time } ?? false
    }

    /// The greatest is the primary user ID (RFC 9580, 5.2.3.27).
    fileprivate var precedence: (Int, Int, Time) {
        (isRevoked ? 0 : 1, binding.marksPrimaryUserID ? 1 : 0, binding.created)
    }
}
