import Primitives

/// A certificate as the policy sees it at one time. It may be expired or revoked; the recipients and signers that it
/// hands out are not.
package struct ValidCertificate: Sendable {
    package let certificate: Certificate
    package let time: Time
    /// The present, which is later than `time` where a past signature is judged.
    private let now: Time
    /// The primary user ID first, revoked ones last.
    package let userIDs: [BoundUserID]
    package fileprivate(set) var primaryKey: BoundKey
    package fileprivate(set) var subkeys: [BoundKey]
    /// The self-signatures that speak for the whole key, the one that counts first.
    let primaryBindings: [Signature]

    package var fingerprint: Fingerprint { certificate.fingerprint }
    package var keys: [BoundKey] { [primaryKey] + subkeys }

    /// Whether a self-signature in force rests on SHA-1.
    package var reliesOnSHA1: Bool {
        (userIDs.filter { !$0.isRevoked }.map(\.binding) + keys.filter { $0.revocation == nil }.map(\.binding))
            .contains { $0.hashAlgorithm == .sha1 }
    }

    fileprivate init(_ certificate: Certificate, at time: Time, now: Time) throws(KeyProblem) {
        let key: PublicKey = certificate.primaryKey
        let own: Component = certificate.components[0]
        self.certificate = certificate
        self.time = time
        self.now = now
        userIDs = BoundUserID.ranked(
            certificate.components.compactMap { BoundUserID($0, under: key, at: time, now: now) })

        // Version 6 keeps the key's properties in a Direct Key signature and must have one. Version 4 keeps them
        // with the primary user ID (RFC 9580, 5.2.3.10). Anyone can cut that off, so a Direct Key signature speaks
        // alone only if it states the key's uses.
        let direct: Result<Signature, KeyProblem> = own.binding(under: key, at: time, now: now)
        let named: [Signature] = userIDs.prefix(1).map(\.binding)
        if key.version == 6 {
            primaryBindings = [try direct.get()] + named
        } else {
            primaryBindings =
                named + [try? direct.get()].compactMap { $0 }.filter { !named.isEmpty || $0.keyFlags != nil }
        }
        guard let binding = primaryBindings.first else {
            let identities: [Component] = certificate.components.filter { $0.userID != nil }
            for component in identities + [own] { _ = try component.binding(under: key, at: time, now: now).get() }
            throw .noSelfSignature
        }
        let designations: [Signature] = own.unrevokedSignatures.filter(\.isDesignation)
        let others: [Signature] = userIDs.filter { !$0.isRevoked }.map(\.binding) + primaryBindings + designations
        let renewal: Signature? = key.version == 6 ? nil : Self.renewal(of: binding, among: others, at: time)
        primaryKey = BoundKey(key, own, binding: binding, fallback: primaryBindings.last, renewal: renewal)
        subkeys = certificate.components.dropFirst().compactMap { component in
            guard let subkey = component.key, (subkey.version == 6) == (key.version == 6),
                let binding = try? component.binding(under: key, at: time, now: now).get()
            else { return nil }
            return BoundKey(subkey, component, binding: binding)
        }
    }

    /// GnuPG can renew a version 4 key on some of its user IDs only, or by a Direct Key signature. So the expiry is that
    /// of the newest self-signature in force that states one, if that is newer than `binding`.
    private static func renewal(of binding: Signature, among others: [Signature], at time: Time) -> Signature? {
        others.filter { $0.keyValidityPeriod != nil && $0.bindingProblem == nil }
            .filter { $0.created > binding.created && $0.created <= time + Policy.clockTolerance }
            .max(by: Signature.isOlder)
    }

    /// Every key that a message should be encrypted to. All are used, since each may live on another device.
    /// `only` narrows them to the one named.
    package func recipient(for use: KeyFlags = .encrypt, only: KeyHandle? = nil) throws(KeyProblem) -> Recipient {
        let usable: [BoundKey] = try usableKeys(for: use, only: only, else: .noEncryptionKey) {
            $0.key.encryptingProblem
        }
        return Recipient(primaryKey: primaryKey.key, keys: usable.map(\.key), preferences: preferences)
    }

    /// The newest key that may sign and for which `hasSecret` holds, or `only` the one named.
    package func signingKey(only: KeyHandle? = nil, hasSecret: (PublicKey) -> Bool) throws(KeyProblem) -> PublicKey {
        let usable: [BoundKey] = try usableKeys(for: .sign, only: only, else: .noSigningKey) {
            $0.key.signingProblem ?? backSignatureProblem($0) ?? (hasSecret($0.key) ? nil : .noSecret)
        }
        return usable[0].key
    }

    /// What the self-signatures say of the primary key or a subkey. Nil if none binds it.
    package func bound(_ key: PublicKey) -> BoundKey? { keys.first { $0.key.fingerprint == key.fingerprint } }

    /// Throws unless `key` could sign data at this certificate's time. A soft revocation voids only what came after it.
    func checkCouldSign(_ key: PublicKey) throws(KeyProblem) {
        if let problem = primaryKey.problem(at: time, isPast: true) { throw problem }
        guard let bound = bound(key) else {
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
        // Of keys from the same second a subkey comes first, and their fingerprints decide among subkeys.
        let candidates: [BoundKey] =
            subkeys.sorted { $0.key.fingerprint.bytes.lexicographicallyPrecedes($1.key.fingerprint.bytes) } + [
                primaryKey
            ]
        let meant: [BoundKey] = candidates.filter { !$0.flags.isDisjoint(with: use) }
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
        if case .failure(let problem) = component?.binding(under: primaryKey.key, at: time, now: now) { return problem }
        return .noSelfSignature
    }

    /// Like an expiry, the subkey's consent may have been renewed by the latest binding.
    private func backSignatureProblem(_ bound: BoundKey) -> KeyProblem? {
        guard bound.key.fingerprint != fingerprint else { return nil }
        func hasConsent(in binding: Signature) -> Bool {
            let subkey = Component(subject: .subkey(bound.key))
            return subkey.endOfConsent(in: binding, under: certificate.primaryKey, now: now).map { time < $0 } ?? false
        }
        if hasConsent(in: bound.binding) { return nil }
        guard time < now,
            let subkey = certificate.components.last(where: { $0.key?.fingerprint == bound.key.fingerprint }),
            let latest = try? subkey.binding(under: primaryKey.key, at: now, now: now).get(), hasConsent(in: latest)
        else { return .noBackSignature }
        return nil
    }

    private func qualified(_ problem: KeyProblem, of bound: BoundKey) -> KeyProblem {
        bound.key.fingerprint == fingerprint ? problem : .subkey(problem)
    }
}

extension Certificate {
    /// Throws where no self-signature that the policy allows speaks for the primary key.
    ///
    /// To judge the past, give the present as `now`. A key that had lapsed at `time` then counts as renewed if a later
    /// self-signature says so. GnuPG keeps only the newest, so the verdict must not depend on which others were seen.
    package func validated(at time: Time, now: Time? = nil) throws(KeyProblem) -> ValidCertificate {
        let now: Time = max(time, now ?? time)
        var valid: ValidCertificate
        do {
            valid = try ValidCertificate(self, at: time, now: now)
        } catch {
            throw revocation.map(KeyProblem.revoked) ?? error
        }
        guard time < now, valid.keys.contains(where: { $0.isExpired(at: time) }),
            let present = try? ValidCertificate(self, at: now, now: now)
        else { return valid }
        let renewed: [Fingerprint: [BoundKey]] = Dictionary(grouping: present.subkeys, by: \.key.fingerprint)
        valid.primaryKey = valid.primaryKey.renewed(by: present.primaryKey, ifExpiredAt: time)
        valid.subkeys = valid.subkeys.map {
            $0.renewed(by: renewed[$0.key.fingerprint]?.first ?? $0, ifExpiredAt: time)
        }
        return valid
    }
}

/// A primary key or a subkey, with what its self-signature says.
package struct BoundKey: Sendable {
    package let key: PublicKey
    package let flags: KeyFlags
    package private(set) var expires: Time?
    package let revocation: Revocation?
    let binding: Signature
    /// When the self-signature was made that gives the expiry.
    private let lastSigned: Time

    fileprivate init(
        _ key: PublicKey, _ component: Component, binding: Signature, fallback: Signature? = nil,
        renewal: Signature? = nil
    ) {
        // Keys from before key flags may do whatever their algorithm can.
        let abilities = KeyFlags(key.algorithm.canSign ? [.certify, .sign] : [])
            .union(key.algorithm.canEncrypt ? .encrypt : [])
        let period: Int? = (renewal ?? binding).keyValidityPeriod ?? fallback?.keyValidityPeriod
        self.key = key
        self.binding = binding
        lastSigned = (renewal ?? binding).created
        flags = binding.keyFlags ?? fallback?.keyFlags ?? abilities
        expires = [period.map { key.created + $0 }, binding.expires].compactMap { $0 }.min()
        revocation = component.revocation
    }

    fileprivate func isExpired(at time: Time) -> Bool { expires.map { $0 <= time } ?? false }

    fileprivate func renewed(by later: BoundKey, ifExpiredAt time: Time) -> BoundKey {
        guard isExpired(at: time), later.lastSigned > lastSigned, !later.isExpired(at: time) else { return self }
        var renewed: BoundKey = self
        renewed.expires = later.expires
        return renewed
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
    /// Its self-signature has expired, and it has not been revoked.
    package let hasLapsed: Bool
    let binding: Signature

    fileprivate init?(_ component: Component, under primary: PublicKey, at time: Time, now: Time) {
        guard let userID = component.userID,
            let binding = try? component.binding(under: primary, at: time, now: now).get()
        else { return nil }
        self.userID = userID
        self.binding = binding
        // A revocation that is dated in the future counts already, unless a yet later binding takes it back.
        let newest: Time = component.bindings.last?.created ?? binding.created
        let isWithdrawn: Bool = component.selfSignatures.filter(\.type.isRevocation).contains { revocation in
            let isInFuture: Bool = revocation.created > now + Policy.clockTolerance
            return revocation.created >= (isInFuture ? newest : binding.created)
        }
        hasLapsed = !isWithdrawn && binding.expires.map { $0 <= time } ?? false
        isRevoked = isWithdrawn || hasLapsed
    }

    /// Puts the primary user ID first (RFC 9580, 5.2.3.27). Of several with an equal claim it is the longest, and then
    /// the last by its bytes, as in GnuPG. The others keep their order.
    fileprivate static func ranked(_ userIDs: [BoundUserID]) -> [BoundUserID] {
        let primary: BoundUserID? = userIDs.max { left, right in
            guard left.precedence == right.precedence else { return left.precedence < right.precedence }
            let (one, other): ([UInt8], [UInt8]) = (left.userID.bytes, right.userID.bytes)
            return one.count == other.count ? one.lexicographicallyPrecedes(other) : one.count < other.count
        }
        guard let primary else { return [] }
        return [primary] + userIDs.filter { $0.userID != primary.userID }.sorted { $0.precedence > $1.precedence }
    }

    private var precedence: (Int, Int, Time) {
        (isRevoked ? 0 : 1, binding.marksPrimaryUserID ? 1 : 0, binding.created)
    }
}
