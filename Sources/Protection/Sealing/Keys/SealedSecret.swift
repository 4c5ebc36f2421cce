import Primitives

/// One secret, sealed by ECDH between an enclave key of its own and that key's public half.
struct SealedSecret: FieldCodable {
    /// Opens sealed secrets, through the enclave or with the recovery code.
    typealias Opener = (_ id: [UInt8], SealedSecret) throws -> SecretBytes

    private static let version: UInt8 = 1
    private static let saltSize: Int = 32

    private var key: EnclaveKey
    private let salt: [UInt8]
    private let box: [UInt8]
    /// A copy of the secret that the recovery code opens.
    var recovery: Envelope?

    /// `id` is the fingerprint of an OpenPGP key, or whatever else names the secret. `key` is made for it alone.
    init(
        _ secret: SecretBytes, id: [UInt8], key: EnclaveKey, enclave: any Enclave, authorization: SecretBytes,
        recoveryKey: [UInt8]?
    ) throws {
        self.key = key
        salt = Random.bytes(Self.saltSize)
        let context: [UInt8] = Self.context(id: id, key: key)
        box = try Self.box(id: id, key: key, salt: salt, enclave, authorization).sealSecret(secret, boundTo: context)
        recovery = try recoveryKey.map { try RecoveryKey.seal(secret, to: $0, boundTo: context) }
    }

    func open(id: [UInt8], enclave: any Enclave, authorization: SecretBytes) throws -> SecretBytes {
        try Self.box(id: id, key: key, salt: salt, enclave, authorization)
            .openSecret(box, boundTo: Self.context(id: id, key: key))
    }

    func open(id: [UInt8], recoveryKey: RecoveryKey) throws -> SecretBytes {
        guard let recovery else { throw CryptoError.authenticationFailed }
        return try recoveryKey.open(recovery, boundTo: Self.context(id: id, key: key))
    }

    /// Changes what opens the secret through the enclave. The secret is not opened, and its envelope stays valid.
    mutating func reauthorize(in enclave: any Enclave, from old: SecretBytes, to new: SecretBytes) throws {
        key = try enclave.reauthorize(key, from: old, to: new)
    }

    private static func box(
        id: [UInt8], key: EnclaveKey, salt: [UInt8], _ enclave: any Enclave, _ authorization: SecretBytes
    ) throws -> Box {
        try Box(
            derivedFrom: enclave.sharedSecret(of: key, with: key.publicKey, authorization: authorization), salt: salt,
            info: "CypherAir-SE-Wrap-v1:" + id.hex.lowercased())
    }

    /// Returns the associated data, which keeps the parts of one sealed secret from being used with those of another.
    private static func context(id: [UInt8], key: EnclaveKey) -> [UInt8] {
        Fields.join([[version], id, key.publicKey])
    }

    init(from fields: inout Fields) throws {
        key = try fields.nested()
        salt = try fields.bytes()
        box = try fields.bytes()
        recovery = try fields.optional()
    }

    var fields: [[UInt8]] { [key.encoded, salt, box, recovery?.encoded ?? []] }
}
