import Primitives

// A revocation proves itself, so it counts wherever it stood in the input and whenever it came. A certificate has its
// revocations in one of three states:
//
// - The owner's are self-signatures.
// - A designated revocation has been verified with the key of a revoker whom the owner named.
// - A pending one has not been verified, for want of its subject or its maker's key. It may be about another
//   certificate, or false. It is called unchecked if it names a designated revoker and seems to be about this one.

package struct Revocation: Sendable, Equatable {
    package let time: Time
    package let reason: RevocationReason
}

package struct DesignatedRevocation: Sendable {
    package let signature: Signature
    /// The key that it was verified with.
    package let revoker: PublicKey
    /// The `identity` of the component that it revokes.
    package let subject: [UInt8]
}

extension DesignatedRevocation {
    /// Takes the three parts as belonging together. It is only for what a store has kept unchanged.
    package init(authenticated signature: Block, revoker: Block, subject: [UInt8]) throws {
        self.init(signature: try Signature(signature), revoker: try PublicKey(revoker), subject: subject)
    }
}

extension Certificate {
    /// How many revokers' keys are tried on a revocation that names no maker.
    private static let mostRevokersToTry: Int = 8

    /// The revocation of the whole key.
    package var revocation: Revocation? { components[0].revocation }

    /// The revocation of each key and subkey that has one.
    package var revocations: [Fingerprint: Revocation] {
        components.reduce(into: [:]) { revoked, component in
            if let key = component.key, let revocation = component.revocation { revoked[key.fingerprint] = revocation }
        }
    }

    /// The hard revocation of `key` or of the primary key above it, which voids it under every certificate: whoever has
    /// stolen a key can bind it anywhere. Anyone can also bind another's key and revoke it, so a subkey is voided only
    /// if it gave its consent.
    package func hardRevocation(of key: PublicKey) -> Revocation? {
        components.filter { $0.key?.fingerprint == key.fingerprint }.lazy.compactMap { component in
            let hard: Revocation? = [component.revocation, revocation].compactMap { $0 }.first(where: \.reason.isHard)
            return hard != nil && (component.rank == 0 || hasConsent(of: key)) ? hard : nil
        }.first
    }

    /// The keys that the owner has allowed to revoke this one (RFC 9580, 5.2.3.23). A later self-signature does not
    /// withdraw that, since whoever steals the key could make one.
    package var designatedRevokers: [Fingerprint] {
        components.filter { $0.rank < 2 }.flatMap(\.selfSignatures).filter { !$0.type.isRevocation }
            .flatMap(\.designatedRevokers).filter { $0 != fingerprint }.unique
    }

    package var designatedRevocations: [DesignatedRevocation] { components.flatMap(\.designatedRevocations) }

    /// The owner's revocations and the designated ones.
    package var verifiedRevocations: [Signature] {
        components.flatMap(\.selfSignatures).filter(\.type.isRevocation) + designatedRevocations.map(\.signature)
    }

    /// The pending revocations that name a designated revoker as their maker.
    package var pendingRevocationsByRevokers: [Signature] {
        let revokers: Set<KeyID> = Set(designatedRevokers.map(\.keyID))
        return pendingRevocations.filter { $0.issuer.map { revokers.contains($0.keyID) } ?? false }
    }

    /// Those of them that seem to be about this certificate. Only the revoker's key can tell whether they are genuine.
    package var uncheckedRevocations: [Signature] {
        pendingRevocations.isEmpty ? [] : fitting(pendingRevocationsByRevokers)
    }

    /// The pending revocations by any other key that seem to be about this certificate. The self-signature that names
    /// their maker as a revoker may be yet to come.
    package var fittingRevocations: [Signature] { fitting(pendingRevocations) }

    /// With `revocation` added, or nil unless it is this key's own revocation.
    package func adding(revocation: Signature) -> Certificate? {
        var search = SubjectSearch(primaryKey: primaryKey, components: [components[0]])
        guard revocation.type == .keyRevocation, revocation.mayBeBy(fingerprint),
            let found = search.subject(of: revocation, by: primaryKey)
        else { return nil }
        return adding(found.signature, to: .primaryKey(primaryKey))
    }

    /// Verifies the pending revocations and `revocations`, and adds those that are by the primary key or by a designated
    /// revoker. `revoker` gives the key with a fingerprint, if it is at hand. The others are pending afterwards, except
    /// those that fail against the revoker's key.
    package func adding(revocations: [Signature], revoker: (Fingerprint) throws -> PublicKey?) rethrows
        -> Certificate
    {
        guard !pendingRevocations.isEmpty || !revocations.isEmpty else { return self }
        let held: Set<[UInt8]> = Set(verifiedRevocations.map(\.content))
        let revokers: [PublicKey] = try designatedRevokers.compactMap(revoker)
        let byKeyID: [KeyID: [PublicKey]] = Dictionary(grouping: revokers, by: \.fingerprint.keyID)
        var search = SubjectSearch(primaryKey: primaryKey, components: components)
        var revoked: [Component] = components
        var pending: [Signature] = []
        for candidate in (pendingRevocations + revocations).unique(by: \.packet.identity)
        where !held.contains(candidate.content) {
            if candidate.mayBeBy(fingerprint), let own = search.subject(of: candidate, by: primaryKey) {
                revoked[own.position].selfSignatures.append(own.signature)
                continue
            }
            let named: [PublicKey] =
                candidate.issuer.map { byKeyID[$0.keyID, default: []] }
                ?? Array(revokers.prefix(Self.mostRevokersToTry))
            let makers: [PublicKey] = named.filter { candidate.type.revokesKey && candidate.mayBeBy($0.fingerprint) }
            if makers.isEmpty { pending.append(candidate) }
            for maker in makers {
                guard let (position, signature) = search.subject(of: candidate, by: maker) else { continue }
                revoked[position].designatedRevocations.append(
                    DesignatedRevocation(signature: signature, revoker: maker, subject: components[position].identity))
            }
        }
        return Certificate(primaryKey: primaryKey, components: revoked, pendingRevocations: pending)
    }

    /// Takes from another copy only the revocations that decide the state of this one's parts.
    package func adding(revocationsOf other: Certificate) -> Certificate {
        guard other.primaryKey.body == primaryKey.body else { return self }
        let known: Set<[UInt8]> = Set(components.map(\.identity))
        let news: [Component] = other.components.filter { known.contains($0.identity) }.map(\.decisiveRevocations)
        return Certificate(
            primaryKey: primaryKey, components: components + news,
            pendingRevocations: pendingRevocations + other.pendingRevocations)
    }

    /// With these designated revocations too, and with `pending` in place of its pending ones.
    package func with(designated: [DesignatedRevocation] = [], pending: [Signature]) -> Certificate {
        let bySubject: [[UInt8]: [DesignatedRevocation]] = Dictionary(grouping: designated, by: \.subject)
        var revoked: [Component] = components
        for position in revoked.indices {
            revoked[position].designatedRevocations += bySubject[components[position].identity, default: []]
        }
        return Certificate(primaryKey: primaryKey, components: revoked, pendingRevocations: pending)
    }

    /// Without the pending revocations that nothing ties to this certificate. Anyone can make unchecked ones, so only
    /// the first few of those stay.
    package var withoutUnrelatedRevocations: Certificate {
        pendingRevocations.isEmpty ? self : with(pending: Array(uncheckedRevocations.prefix(64)))
    }

    /// Whether `revocation` is a Key Revocation whose digest prefix fits the primary key, which proves nothing.
    package func seemsToBeSubject(of revocation: Signature) -> Bool {
        revocation.type == .keyRevocation && components[0].fitsPrefix(of: revocation, under: primaryKey)
    }

    /// Those revocations by other keys whose digest prefix fits a key of this certificate, by that key's position.
    func placed(_ revocations: [Signature]) -> [Int: [Signature]] {
        var search = SubjectSearch(primaryKey: primaryKey, components: components)
        var places: [Int: [Signature]] = [:]
        for revocation in revocations where revocation.type.revokesKey && !revocation.mayBeBy(fingerprint) {
            if let position = search.likelySubject(of: revocation) { places[position, default: []].append(revocation) }
        }
        return places
    }

    private func fitting(_ revocations: [Signature]) -> [Signature] {
        placed(revocations).sorted { $0.key < $1.key }.flatMap(\.value)
    }
}

extension Component {
    /// The revocation of a key or a subkey that voids the most: a hard one before a soft one, then the earliest.
    var revocation: Revocation? {
        (selfSignatures.filter(\.type.revokesKey) + designatedRevocations.map(\.signature)).min(by: Signature.voidsMore)
            .map { Revocation(time: $0.created, reason: $0.revocationReason) }
    }

    /// Whether the digest prefix of `signature` is that of a signature over this component.
    func fitsPrefix(of signature: Signature, under primary: PublicKey) -> Bool {
        let subject: [UInt8] = signedBytes(under: primary, signatureVersion: signature.version)
        return (try? signature.hasPrefix(of: signature.digest(over: subject))) == true
    }

    /// The component with no other signatures than the revocations that nothing has superseded, and a few that name
    /// revokers.
    fileprivate var decisiveRevocations: Component {
        let strongest: Signature? = selfSignatures.filter(\.type.revokesKey).min(by: Signature.voidsMore)
        let cancellations: [Signature] = selfSignatures.filter { $0.type == .certificationRevocation }
        let last: Signature? = (cancellations + bindings.filter { $0.bindingProblem == nil }).max(by: Signature.isOlder)
        let withdrawal: Signature? = last?.type == .certificationRevocation ? last : nil
        let naming: [Signature] = designations.unique(by: \.designatedRevokers)
        let designated: DesignatedRevocation? = designatedRevocations.min {
            Signature.voidsMore($0.signature, $1.signature)
        }
        return Component(
            subject: subject, selfSignatures: [strongest, withdrawal].compactMap { $0 } + naming.prefix(8),
            designatedRevocations: [designated].compactMap { $0 })
    }
}

extension Signature {
    fileprivate static func voidsMore(_ left: Signature, _ right: Signature) -> Bool {
        func rank(_ revocation: Signature) -> (Int, Time, UInt8) {
            (revocation.revocationReason.isHard ? 0 : 1, revocation.created, revocation.revocationReason.id)
        }
        return rank(left) < rank(right)
    }
}
