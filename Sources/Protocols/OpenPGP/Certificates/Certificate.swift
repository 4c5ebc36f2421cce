import Primitives

/// A transferable public key whose self-signatures have all been verified (RFC 9580, 10.1).
/// What it may be used for is decided by `validated(at:)`.
package struct Certificate: Sendable {
    package let primaryKey: PublicKey
    /// The primary key's own component first, then identities, then subkeys. Each is there once.
    package private(set) var components: [Component] = []
    /// Revocations that came with it and could not be verified, for want of their maker's key or of their subject.
    /// They count once `adding(revocations:revoker:)` has verified them.
    package let pendingRevocations: [Signature]

    /// `components` hold verified self-signatures only. Repeated ones are joined.
    init(primaryKey: PublicKey, components parts: [Component], pendingRevocations: [Signature] = []) {
        self.primaryKey = primaryKey
        self.pendingRevocations = pendingRevocations.unique(by: \.packet.identity)
        var positions: [[UInt8]: Int] = [:]
        for part in ([Component(subject: .primaryKey(primaryKey))] + parts).sorted(by: { $0.rank < $1.rank }) {
            let identity: [UInt8] = part.identity
            if let position = positions[identity] {
                components[position].selfSignatures += part.selfSignatures
                components[position].designatedRevocations += part.designatedRevocations
                components[position].foreignPackets += part.foreignPackets
            } else {
                positions[identity] = components.count
                components.append(part)
            }
        }
        var room: Int = Limit.foreignSignatures.maximum
        for position in components.indices {
            components[position].removeDuplicates(under: primaryKey)
            let foreign: [Packet] = components[position].foreignPackets
            components[position].foreignPackets =
                foreign.prefix(room) + foreign.dropFirst(room).filter { $0.revocation != nil }
            room = max(0, room - foreign.count)
        }
    }

    /// The key alone, which can be revoked and is good for nothing else.
    package init(unsigned primaryKey: PublicKey) { self.init(primaryKey: primaryKey, components: []) }

    /// Reads what `ownPackets` or `essentialPackets` wrote, and takes the self-signatures as verified. It is only for
    /// bytes that are known to be unchanged. Whatever may hold other packets goes through `merging(stored:)`.
    package init(authenticated bytes: Block) throws {
        let parsed = try ParsedCertificate(stored: bytes)
        primaryKey = parsed.primaryKey
        components = parsed.components
        pendingRevocations = parsed.revocations
    }

    package var fingerprint: Fingerprint { primaryKey.fingerprint }

    /// The primary key and the subkeys.
    package var keys: [PublicKey] { components.compactMap(\.key) }
    package var userIDs: [UserID] { components.compactMap(\.userID) }
    /// Whether its armor gets a checksum, as all but version 6 does (RFC 9580, 6.1).
    package var needsChecksum: Bool { primaryKey.version != 6 }
    package var hasSelfSignature: Bool { components.contains { !$0.selfSignatures.isEmpty } }
    package var hasForeignPackets: Bool { components.contains { !$0.foreignPackets.isEmpty } }

    /// When the owner last changed it. Signatures that are dated too far ahead of `now` to count are passed over.
    package func lastChange(asOf now: Time) -> Time {
        let times: [Time] = components.flatMap(\.selfSignatures).map(\.created)
        return times.filter { $0 <= now + Policy.clockTolerance }.reduce(primaryKey.created, max)
    }

    /// Whether `subkey` has ever agreed, by a back-signature, to belong to this certificate. Anyone can bind any key
    /// without that.
    package func hasConsent(of subkey: PublicKey) -> Bool {
        guard let component = components.last(where: { $0.key?.fingerprint == subkey.fingerprint }) else {
            return false
        }
        return component.selfSignatures.contains { component.endOfConsent(in: $0, under: primaryKey) != nil }
    }

    /// Everything that any of them holds. A certificate with another primary key adds nothing.
    package func merging(_ others: [Certificate]) -> Certificate {
        let copies: [Certificate] = [self] + others.filter { $0.primaryKey.body == primaryKey.body }
        guard copies.count > 1 else { return self }
        return Certificate(
            primaryKey: primaryKey, components: copies.flatMap(\.components),
            pendingRevocations: copies.flatMap(\.pendingRevocations))
    }

    package func merging(_ other: Certificate) -> Certificate { merging([other]) }

    /// Merges packets that were stored beside this certificate. A self-signature among them that this certificate
    /// lacks is verified first: whoever stored it may not have known its algorithm.
    package func merging(stored bytes: Block) throws -> Certificate {
        let parsed = try ParsedCertificate(stored: bytes)
        guard parsed.primaryKey.body == primaryKey.body else { return self }
        return try parsed.verified(beside: self)
    }

    /// The primary key with the components that `isKept` picks.
    package func filtered(_ isKept: (Component) -> Bool) -> Certificate {
        with(components.filter { $0.rank == 0 || isKept($0) })
    }

    /// For each group of user IDs, the keys with that group and no other identity.
    package func split<Group: Hashable>(by group: (UserID) -> Group?) -> [Group: Certificate] {
        let keys: [Component] = components.filter { $0.key != nil }
        var groups: [Group: [Component]] = [:]
        for component in components {
            if let name = component.userID.flatMap(group) { groups[name, default: []].append(component) }
        }
        return groups.mapValues { with(keys + $0) }
    }

    /// The certificate without what others can add: their signatures, and packets that are not understood.
    package var withoutForeignPackets: Certificate {
        changing { $0.foreignPackets = [] }.filtered { !$0.isUnknownSubkey }
    }

    /// A local certification means something only in the keyring that it came from (RFC 9580, 5.2.3.19).
    package var withoutLocalCertifications: Certificate {
        guard hasForeignPackets else { return self }
        return changing { component in
            component.foreignPackets.removeAll {
                $0.type == .signature && (try? Signature($0.body))?.isExportable == false
            }
        }
    }

    func adding(_ signature: Signature, to subject: Component.Subject) -> Certificate {
        with(components + [Component(subject: subject, selfSignatures: [signature])])
    }

    /// The same key and pending revocations with other components.
    func with(_ components: [Component]) -> Certificate {
        Certificate(primaryKey: primaryKey, components: components, pendingRevocations: pendingRevocations)
    }

    /// The certificate after `change` has been made to each component.
    func changing(_ change: (inout Component) -> Void) -> Certificate {
        with(
            components.map { component in
                var changed: Component = component
                change(&changed)
                return changed
            })
    }
}

extension Certificate {
    /// The whole certificate.
    package var packets: [Packet] { packets(withForeign: true) }

    /// What the owner has signed.
    package var ownPackets: [Packet] {
        components.filter { !$0.isUnknownSubkey }.flatMap { [$0.packet] + $0.orderedSelfSignatures.map(\.packet) }
    }

    /// All that a decision needs: what the owner has signed, and the revocations by designated revokers.
    package var essentialPackets: [Packet] { filtered { !$0.isUnknownSubkey }.packets(withForeign: false) }

    /// The packets that others have added, each after its component. `merging(stored:)` reads them.
    package var foreignPackets: [Packet] {
        components.filter { $0.rank == 0 || !$0.foreignPackets.isEmpty }.flatMap { [$0.packet] + $0.foreignPackets }
    }

    /// The transferable secret key (RFC 9580, 10.2), under `password` unless that is nil. `packets` are this
    /// certificate's, and all of them unless given.
    package func secretPackets(
        _ secrets: [SecretKey], in packets: [Packet]? = nil, password: SecretBytes?, cost: PasswordCost,
        _ resources: Resources
    ) throws -> [Packet] {
        let stringToKey: StringToKey = cost.makeSpecifier()
        let derived: SecretBytes? = try password.map { try stringToKey.deriveKey(from: $0, for: .aes256, resources) }
        let byBody: [[UInt8]: SecretKey] = Dictionary(secrets.map { ($0.publicKey.body, $0) }) { first, _ in first }
        return try (packets ?? self.packets).map { packet in
            guard packet.type == .publicKey || packet.type == .publicSubkey else { return packet }
            let type: PacketType = packet.type == .publicKey ? .secretKey : .secretSubkey
            guard let secret = byBody[[UInt8](revealing: packet.body)] else {
                let needsStub: Bool = type == .secretKey && primaryKey.version != 6
                return needsStub ? SecretKeyPacket.stub(primaryKey, type: type) : packet
            }
            guard let derived else { return SecretKeyPacket.unprotected(secret, type: type) }
            return try SecretKeyPacket.protected(secret, type: type, stringToKey: stringToKey, derived: derived)
        }
    }

    private func packets(withForeign: Bool) -> [Packet] {
        let pending: [Int: [Signature]] = placed(withForeign ? pendingRevocations : uncheckedRevocations)
        return components.enumerated().flatMap { position, component in
            let byOthers: [Signature] =
                component.designatedRevocations.map(\.signature) + pending[position, default: []]
            return [component.packet] + (byOthers + component.orderedSelfSignatures).map(\.packet)
                + (withForeign ? component.foreignPackets : [])
        }
    }
}

extension Component {
    /// Revocations come first, as the grammar has them.
    var orderedSelfSignatures: [Signature] {
        selfSignatures.filter(\.type.isRevocation) + selfSignatures.filter { !$0.type.isRevocation }
    }
}
