import Primitives

/// A transferable public key whose self-signatures have all been verified (RFC 9580, 10.1).
/// What it may be used for is decided by `validated(at:)`.
package struct Certificate: Sendable {
    package let primaryKey: PublicKey
    /// The primary key's own component first, then identities, then subkeys. Each is there once.
    package private(set) var components: [Component] = []

    /// `components` hold verified self-signatures only. Repeated ones are joined.
    init(primaryKey: PublicKey, components parts: [Component]) {
        self.primaryKey = primaryKey
        var positions: [[UInt8]: Int] = [:]
        for part in ([Component(subject: .primaryKey(primaryKey))] + parts).sorted(by: { $0.rank < $1.rank }) {
            let identity: [UInt8] = part.packet.identity
            if let position = positions[identity] {
                components[position].selfSignatures += part.selfSignatures
                components[position].foreignPackets += part.foreignPackets
            } else {
                positions[identity] = components.count
                components.append(part)
            }
        }
        var room: Int = Limit.foreignSignatures.maximum
        for position in components.indices {
            components[position].removeDuplicates(under: primaryKey)
            components[position].foreignPackets = Array(components[position].foreignPackets.prefix(room))
            room -= components[position].foreignPackets.count
        }
    }

    /// Reads what `ownPackets` wrote, verifying nothing again. Only for bytes that are known to be unchanged.
    package init(authenticated bytes: Block) throws {
        guard case .certificate(let parsed) = try KeyringReader(authenticated: bytes).next() else {
            throw OpenPGPError.malformed("a stored certificate cannot be read")
        }
        primaryKey = parsed.primaryKey
        components = parsed.components
    }

    package var fingerprint: Fingerprint { primaryKey.fingerprint }

    /// The primary key and the subkeys.
    package var keys: [PublicKey] { components.compactMap(\.key) }
    package var userIDs: [UserID] { components.compactMap(\.userID) }
    /// Whether its armor gets a checksum, as all but version 6 does (RFC 9580, 6.1).
    package var needsChecksum: Bool { primaryKey.version != 6 }
    package var hasSelfSignature: Bool { components.contains { !$0.selfSignatures.isEmpty } }
    package var hasForeignPackets: Bool { components.contains { !$0.foreignPackets.isEmpty } }

    /// When the owner last changed it.
    package var lastChange: Time {
        components.flatMap(\.selfSignatures).map(\.created).max() ?? primaryKey.created
    }

    /// Everything that either holds. `other` is a certificate with the same primary key; any other adds nothing.
    package func merging(_ other: Certificate) -> Certificate {
        guard other.primaryKey.body == primaryKey.body else { return self }
        return Certificate(primaryKey: primaryKey, components: components + other.components)
    }

    /// With `revocation` added, or nil unless it is this key's own revocation.
    package func adding(revocation: Signature) -> Certificate? {
        // One that names another issuer would be read back as someone else's, and shut out its true copy.
        guard revocation.type == .keyRevocation, revocation.issuer?.matches(fingerprint) ?? true,
            revocation.holds(over: primaryKey.framed, by: primaryKey)
        else { return nil }
        return adding(revocation, to: .primaryKey(primaryKey))
    }

    /// The primary key with the components that `isKept` picks.
    package func filtered(_ isKept: (Component) -> Bool) -> Certificate {
        Certificate(primaryKey: primaryKey, components: components.filter { $0.rank == 0 || isKept($0) })
    }

    func adding(_ signature: Signature, to subject: Component.Subject) -> Certificate {
        let component: Component = Component(subject: subject, selfSignatures: [signature])
        return Certificate(primaryKey: primaryKey, components: components + [component])
    }
}

extension Certificate {
    /// The whole certificate.
    package var packets: [Packet] { packets(withForeign: true) { $0.packet } }

    /// What the owner has signed: all that a decision needs, without the packets that others can add.
    package var ownPackets: [Packet] {
        filtered { if case .unknownSubkey = $0.subject { false } else { true } }
            .packets(withForeign: false) { $0.packet }
    }

    /// The transferable secret key (RFC 9580, 10.2), under `password` unless that is nil.
    package func secretPackets(
        _ secrets: [SecretKey], password: SecretBytes?, cost: PasswordCost, _ resources: Resources
    ) throws -> [Packet] {
        let stringToKey: StringToKey = cost.makeSpecifier()
        let derived: SecretBytes? = try password.map { try stringToKey.deriveKey(from: $0, for: .aes256, resources) }
        return try packets(withForeign: true) { component in
            guard let key = component.key else { return component.packet }
            let type: PacketType = component.rank == 0 ? .secretKey : .secretSubkey
            guard let secret = secrets.first(where: { $0.publicKey.fingerprint == key.fingerprint }) else {
                return type == .secretKey && key.version != 6 ? SecretKeyPacket.stub(key, type: type) : component.packet
            }
            guard let derived else { return SecretKeyPacket.unprotected(secret, type: type) }
            return try SecretKeyPacket.protected(secret, type: type, stringToKey: stringToKey, derived: derived)
        }
    }

    /// Revocations come first, as the grammar has them.
    private func packets(withForeign: Bool, head: (Component) throws -> Packet) rethrows -> [Packet] {
        try components.flatMap { component in
            let own: [Signature] = component.selfSignatures.sorted { $0.type.isRevocation && !$1.type.isRevocation }
            return [try head(component)] + own.map(\.packet) + (withForeign ? component.foreignPackets : [])
        }
    }
}
