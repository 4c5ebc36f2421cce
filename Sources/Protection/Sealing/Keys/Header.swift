import Primitives
import Store

/// The only unencrypted record. It says how to reach the root secret and what protects the other secrets. Its checksum
/// distinguishes damage from a wrong device or passphrase. The catalog, which is bound to it, authenticates it for the
/// device secret, `proof` does so for the recovery code, and `tag` for the passphrase.
struct Header {
    static let lockID: [UInt8] = Array("privacy lock".utf8)
    private static let recordName: [UInt8] = Array("header".utf8)

    let enclave: EnclaveKind
    let deviceID: [UInt8]
    /// The ID of the device secret that the last reseal replaced and that is to be removed, or empty if there was none.
    let retiredDeviceID: [UInt8]
    let bindingKey: EnclaveKey
    /// The root secret, sealed to `bindingKey`.
    let root: Envelope
    var gate: Gate?
    var recovery: Recovery?
    /// The secret that opens the domains under the privacy lock, or nil if the lock is off.
    var lock: SealedSecret?
    /// A MAC of the fields above, under the recovery code's proof key. It is empty if that key is not known.
    var proof: [UInt8] = []
    /// A box that only the gate's key opens. It is bound to the fields above, and holds the proof key, if any.
    var tag: [UInt8] = []

    /// The fields that `proof` covers.
    var provenFields: [[UInt8]] {
        [
            Array(enclave.rawValue.utf8), deviceID, retiredDeviceID, bindingKey.encoded, root.encoded,
            gate?.encoded ?? [], recovery?.encoded ?? [], lock?.encoded ?? [],
        ]
    }

    /// The associated data of `tag`.
    var tagContext: [UInt8] { Fields.join(provenFields + [proof]) }

    /// The key that secrets are sealed to for the recovery code. The `high` mode has none, whatever the header says.
    var recoveryKey: [UInt8]? { gate?.mode == .high ? nil : recovery?.publicKey }

    /// Whether the fields fit the mode. A gate that claimed a passphrase and stretched none would accept any.
    private var isConsistent: Bool {
        guard let gate else { return recovery == nil && lock == nil && tag.isEmpty }
        if gate.mode.needsPassphrase { return gate.stretching != nil }
        return gate.stretching == nil && lock == nil
    }

    func digest() throws -> [UInt8] { try Hash(.sha256).update(encoded).digest() }

    /// Computes `proof` from the other fields as they are now.
    func proof(under key: SecretBytes) throws -> [UInt8] {
        try Hash(hmac: .sha256, key: key).update(Fields.join(provenFields)).digest()
    }

    static func load(from database: Database) throws -> Header {
        guard let record = try database.record(recordName) else { throw SealingError.damaged(.header) }
        let checksum: Block = record.suffix(Hash.Algorithm.sha256.digestSize)
        let encoded: Block = record.dropLast(checksum.count)
        guard try Hash(.sha256).update(encoded).digest().constantTimeEquals(checksum) else {
            throw SealingError.damaged(.header)
        }
        let header = try reading(.header) { try Header(decoding: encoded) }
        guard header.isConsistent else { throw SealingError.damaged(.header) }
        return header
    }

    /// Returns the roots that `root` alone gives. A privacy lock stays locked.
    func roots(_ root: SecretBytes) -> Roots { Roots(root: root, lockableRoot: lock == nil ? root : nil) }

    /// Returns the roots with the privacy lock unlocked by `open`.
    func roots(_ root: SecretBytes, opening open: SealedSecret.Opener) throws -> Roots {
        guard let lock else { return roots(root) }
        return Roots(root: root, lockableRoot: try reading(.header) { try open(Self.lockID, lock) })
    }

    func save(to database: Database) throws {
        try database.put(Block(encoded + digest()), as: Self.recordName)
    }
}

extension Header: FieldCodable {
    init(from fields: inout Fields) throws {
        self.init(
            enclave: try fields.choice(), deviceID: try fields.bytes(), retiredDeviceID: try fields.bytes(),
            bindingKey: try fields.nested(), root: try fields.nested(), gate: try fields.optional(),
            recovery: try fields.optional(), lock: try fields.optional())
        guard !fields.isAtEnd else { return }
        proof = try fields.bytes()
        tag = try fields.bytes()
    }

    var fields: [[UInt8]] { provenFields + (proof.isEmpty && tag.isEmpty ? [] : [proof, tag]) }
}

/// The part of the header that checks a passphrase: the mode, the stretching, and an enclave key that only the right
/// authorization can use.
struct Gate {
    let mode: Mode
    let stretching: Stretching?
    let key: EnclaveKey

    /// Whether the passphrase was set by a release that wrote no tag, so that a header without one is accepted.
    var predatesTags: Bool { stretching?.salt.count == Stretching.untaggedSaltSize }
}

extension Gate: FieldCodable {
    init(from fields: inout Fields) throws {
        self.init(mode: try fields.choice(), stretching: try fields.optional(), key: try fields.nested())
    }

    var fields: [[UInt8]] { [Array(mode.rawValue.utf8), stretching?.encoded ?? [], key.encoded] }
}

/// The public half of the recovery key, and the root secret sealed to it.
struct Recovery: FieldCodable {
    private static let context: [UInt8] = Array("root".utf8)

    let publicKey: [UInt8]
    private let root: Envelope

    init(of root: SecretBytes, to publicKey: [UInt8]) throws {
        self.publicKey = publicKey
        self.root = try RecoveryKey.seal(root, to: publicKey, boundTo: Self.context)
    }

    func openRoot(with key: RecoveryKey) throws -> SecretBytes {
        guard key.publicKey == publicKey else { throw SealingError.wrongRecoveryCode }
        return try reading(.header) { try key.open(root, boundTo: Self.context) }
    }

    init(from fields: inout Fields) throws {
        publicKey = try fields.bytes()
        root = try fields.nested()
    }

    var fields: [[UInt8]] { [publicKey, root.encoded] }
}

/// A secret sealed to a public key by ephemeral-static ECDH.
struct Envelope {
    let ephemeralKey: [UInt8]
    let box: [UInt8]
}

extension Envelope: FieldCodable {
    init(from fields: inout Fields) throws {
        self.init(ephemeralKey: try fields.bytes(), box: try fields.bytes())
    }

    var fields: [[UInt8]] { [ephemeralKey, box] }
}
