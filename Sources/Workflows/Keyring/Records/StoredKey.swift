import OpenPGP
import Primitives
import Sealing

/// A certificate, and what the store knows about it. One row holds it all, so one look-up decides about a key.
package struct StoredKey: Sendable {
    /// What the owner and the designated revokers have signed. Signatures by others are stored apart, since anyone
    /// can add them.
    package var certificate: Certificate
    /// The keys and subkeys whose secrets are sealed in the store.
    package internal(set) var secrets: [Fingerprint] = []
    /// Those of `secrets` that are known to exist outside the store as well.
    package internal(set) var backedUp: [Fingerprint] = []
    /// Made in advance, for the day on which the secret or the passphrase is lost.
    package var spareRevocation: Signature?
    /// The user has compared the fingerprint with its owner.
    package var isVerified: Bool = false
    /// Counts the user's own keys from 1, in the order in which they came. Zero for a contact.
    var seniority: UInt32 = 0

    package init(_ certificate: Certificate) { self.certificate = certificate }

    package var fingerprint: Fingerprint { certificate.fingerprint }
    package var hasSecrets: Bool { !secrets.isEmpty }
    /// Whether the user holds a secret of it. One of an unsupported algorithm cannot be checked, and so shows nothing.
    package var isOwn: Bool { hasSecrets && certificate.keys.contains { $0.isSupported && hasSecret($0) } }
    package var isBackedUp: Bool { secrets.allSatisfy(backedUp.contains) }
    package var trust: Trust { isOwn ? .own : isVerified ? .verified : .unverified }

    package func hasSecret(_ key: PublicKey) -> Bool { secrets.contains(key.fingerprint) }
}

/// Why a key is believed to be its owner's. There is no web of trust.
package enum Trust: String, Sendable {
    case own, verified, unverified
}

extension StoredKey: FieldCodable {
    package init(from fields: inout Fields) throws {
        certificate = try Certificate(authenticated: fields.block())
        secrets = try fields.list().compactMap(Fingerprint.init)
        backedUp = try fields.list().compactMap(Fingerprint.init)
        let revocation: Block = try fields.block()
        spareRevocation = revocation.isEmpty ? nil : try Signature(revocation)
        isVerified = try fields.number() != 0
        seniority = try fields.number()
        guard !fields.isAtEnd else { return }
        let designated: [DesignatedRevocation] = try fields.list().map { try DesignatedRevocation(decoding: Block($0)) }
        certificate = certificate.with(
            designated: designated, pending: try fields.list().map { try Signature(Block($0)) })
    }

    package var fields: [[UInt8]] {
        [
            [UInt8](revealing: certificate.ownPackets.encoded),
            Fields.join(secrets.map(\.bytes)),
            Fields.join(backedUp.map(\.bytes)),
            spareRevocation.map { [UInt8](revealing: $0.packet.body) } ?? [],
            (isVerified ? 1 : 0).bigEndianBytes(4),
            seniority.bigEndianBytes(4),
        ] + revokerFields
    }

    /// The designated revocations and the unchecked ones. Most keys have neither, and their rows lack both fields.
    private var revokerFields: [[UInt8]] {
        let designated: [[UInt8]] = certificate.designatedRevocations.map(\.encoded)
        let unchecked: [[UInt8]] = certificate.pendingRevocations.map { [UInt8](revealing: $0.packet.body) }
        return designated.isEmpty && unchecked.isEmpty ? [] : [Fields.join(designated), Fields.join(unchecked)]
    }
}

extension DesignatedRevocation: FieldCodable {
    package init(from fields: inout Fields) throws {
        try self.init(authenticated: fields.block(), revoker: fields.block(), subject: fields.bytes())
    }

    package var fields: [[UInt8]] { [[UInt8](revealing: signature.packet.body), revoker.body, subject] }
}
