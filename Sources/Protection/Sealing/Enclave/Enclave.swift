import Primitives

/// Holds P-256 keys that it never hands out. Each is made with an authorization, and works only with the same one.
/// A wrong authorization throws `CryptoError.authenticationFailed`.
protocol Enclave {
    func createKey(authorization: SecretBytes) throws -> EnclaveKey

    /// A key whose authorization has no passphrase in it, and so cannot be guessed. It goes on working while the
    /// enclave refuses further guesses, and a power cut after its use does not count as a guess.
    func createBindingKey(authorization: SecretBytes) throws -> EnclaveKey

    /// ECDH between `key` and `peer`: the X coordinate.
    func sharedSecret(of key: EnclaveKey, with peer: [UInt8], authorization: SecretBytes) throws -> SecretBytes

    /// The same key, under the authorization `new`.
    func reauthorize(_ key: EnclaveKey, from old: SecretBytes, to new: SecretBytes) throws -> EnclaveKey

    /// Returns if `authorization` is that of `key`.
    func check(_ authorization: SecretBytes, opens key: EnclaveKey) throws
}

/// The enclaves that a header can name.
package enum EnclaveKind: String, Sendable, CaseIterable {
    case software
    case tpm

    /// If `former` is the TPM too, its helper goes on serving.
    func enclave(device: DeviceSecret, after former: (any Enclave)?) -> any Enclave {
        switch self {
        case .software: SoftwareEnclave(deviceSecret: device.secret)
        case .tpm: former as? TPMEnclave ?? TPMEnclave()
        }
    }
}

/// What is stored of a key in an enclave.
struct EnclaveKey: Equatable {
    let publicKey: [UInt8]
    /// Of use to the enclave that made it alone.
    let blob: [UInt8]
}

extension EnclaveKey: FieldCodable {
    init(from fields: inout Fields) throws {
        self.init(publicKey: try fields.bytes(), blob: try fields.bytes())
    }

    var fields: [[UInt8]] { [publicKey, blob] }
}
