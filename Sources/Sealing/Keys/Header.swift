import Primitives
import Store

/// The one record in the clear: how to reach the root secret, and what guards the secrets. Its checksum tells damage
/// from a wrong device or passphrase. What authenticates it is the catalog, which is bound to it.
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

    static func load(from database: Database) throws -> Header {
        let width: Int = Hash.Algorithm.sha256.digestCount
        guard let record = try database.record(recordName),
            try Hash(.sha256).update(record.dropLast(width)).digest().constantTimeEquals(record.suffix(width))
        else { throw SealingError.damaged(.header) }
        return try reading(.header) { try Header(decoding: record.dropLast(width)) }
    }

    /// The roots with `root` alone, which leaves the privacy lock shut.
    func roots(_ root: SecretBytes) -> Roots { Roots(root: root, covered: lock == nil ? root : nil) }

    /// The same with the lock opened, by the means that open any sealed secret.
    func roots(_ root: SecretBytes, opening open: SealedSecret.Opener) throws -> Roots {
        Roots(
            root: root, covered: try lock.map { lock in try reading(.header) { try open(Self.lockID, lock) } } ?? root)
    }

    func save(to database: Database) throws {
        try database.put(Block(encoded + Hash(.sha256).update(encoded).digest()), as: Self.recordName)
    }
}

extension Header: Structure {
    init(from fields: inout Fields) throws {
        self.init(
            enclave: try fields.choice(), deviceID: try fields.bytes(), retiredDeviceID: try fields.bytes(),
            bindingKey: try fields.nested(), root: try fields.nested(), gate: try fields.optional(),
            recovery: try fields.optional(), lock: try fields.optional())
    }

    var fields: [[UInt8]] {
        [
            Array(enclave.rawValue.utf8), deviceID, retiredDeviceID, bindingKey.encoded, root.encoded,
            gate?.encoded ?? [], recovery?.encoded ?? [], lock?.encoded ?? [],
        ]
    }
}

/// The mode, and the enclave key that a passphrase is tried on.
struct Gate {
    let mode: Mode
    let stretching: Stretching?
    let key: EnclaveKey
}

extension Gate: Structure {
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

extension Recovery: Structure {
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

extension Envelope: Structure {
    init(from fields: inout Fields) throws {
        self.init(ephemeralKey: try fields.bytes(), box: try fields.bytes())
    }

    var fields: [[UInt8]] { [ephemeralKey, box] }
}
