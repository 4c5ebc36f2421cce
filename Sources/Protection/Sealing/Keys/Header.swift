import Primitives
import Store

/// The one record in the clear: how to reach the root secret, and what guards the secrets. Its checksum tells damage
/// from a wrong device or passphrase. It is authenticated three times over: for the device secret by the catalog, which
/// is bound to it, for the recovery code by `proof`, and for the passphrase by `tag`.
struct Header {
    static let lockID: [UInt8] = Array("privacy lock".utf8)
    private static let recordName: [UInt8] = Array("header".utf8)

    let enclave: EnclaveKind
    let deviceID: [UInt8]
    /// The device secret that the last reseal replaced, and that is to be removed. Empty if there was none.
    let retiredDeviceID: [UInt8]
    let bindingKey: EnclaveKey
    /// The root secret, sealed to `bindingKey`.
    let root: Envelope
    var gate: Gate?
    var recovery: Recovery?
    /// While the privacy lock is on, the secret that opens the domains it covers.
    var lock: SealedSecret?
    /// A MAC of the fields above, under the recovery code's proof key. It is empty if that key is not known.
    var proof: [UInt8] = []
    /// A box that only the gate's key opens. It is bound to the fields above, and holds the proof key, if any.
    var tag: [UInt8] = []

    /// What `proof` covers.
    var provenFields: [[UInt8]] {
        [
            Array(enclave.rawValue.utf8), deviceID, retiredDeviceID, bindingKey.encoded, root.encoded,
            gate?.encoded ?? [], recovery?.encoded ?? [], lock?.encoded ?? [],
        ]
    }

    /// What `tag` is bound to.
    var tagContext: [UInt8] { Fields.join(provenFields + [proof]) }

    /// The key that secrets are sealed to for the recovery code. The `high` mode has none, whatever the header says.
    var recoveryKey: [UInt8]? { gate?.mode == .high ? nil : recovery?.publicKey }

    /// Whether the fields fit the mode. A gate that claimed a passphrase and stretched none would accept any.
    private var isConsistent: Bool {
        guard let gate else { return recovery == nil && lock == nil && tag.isEmpty }
        return gate.mode.needsPassphrase ? gate.stretching != nil : gate.stretching == nil && lock == nil
    }

    func digest() throws -> [UInt8] { try Hash(.sha256).update(encoded).digest() }

    /// The value of `proof` for the other fields as they are.
    func proof(under key: SecretBytes) throws -> [UInt8] {
        try Hash(hmac: .sha256, key: key).update(Fields.join(provenFields)).digest()
    }

    static func load(from database: Database) throws -> Header {
        let width: Int = Hash.Algorithm.sha256.digestSize
        guard let record = try database.record(recordName),
            try Hash(.sha256).update(record.dropLast(width)).digest().constantTimeEquals(record.suffix(width))
        else { throw SealingError.damaged(.header) }
        let header = try reading(.header) { try Header(decoding: record.dropLast(width)) }
        guard header.isConsistent else { throw SealingError.damaged(.header) }
        return header
    }

    /// The roots with `root` alone, which leaves the privacy lock shut.
    func roots(_ root: SecretBytes) -> Roots { Roots(root: root, covered: lock == nil ? root : nil) }

    /// The same with the lock opened, by the means that open any sealed secret.
    func roots(_ root: SecretBytes, opening open: SealedSecret.Opener) throws -> Roots {
        Roots(
            root: root, covered: try lock.map { lock in try reading(.header) { try open(Self.lockID, lock) } } ?? root)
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

/// The mode, and the enclave key that a passphrase is tried on.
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
struct Recovery {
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
}

extension Recovery: FieldCodable {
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
