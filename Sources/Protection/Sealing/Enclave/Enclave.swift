import Primitives

/// Holds P-256 keys that it never hands out. Each is made with an authorization, and works only with the same one.
/// A wrong authorization throws `CryptoError.authenticationFailed`.
protocol Enclave {
    /// Makes a key. One whose authorization has no passphrase in it is not guessable: it still works while the enclave
    /// refuses further guesses, and a power cut after its use does not count as a wrong guess.
    func createKey(authorization: SecretBytes, isGuessable: Bool) throws -> EnclaveKey

    /// Returns the X coordinate of ECDH between `key` and `peer`.
    func sharedSecret(of key: EnclaveKey, with peer: [UInt8], authorization: SecretBytes) throws -> SecretBytes

    /// Returns the same key under the authorization `new`.
    func reauthorize(_ key: EnclaveKey, from old: SecretBytes, to new: SecretBytes) throws -> EnclaveKey

    /// Throws unless `authorization` is that of `key`.
    func check(_ authorization: SecretBytes, opens key: EnclaveKey) throws
}

/// The enclaves that a header can name.
package enum EnclaveKind: String, Sendable, CaseIterable {
    case software
    case tpm

    /// Makes an enclave of this kind. If `former` is the TPM too, its running helper is reused.
    func enclave(device: DeviceSecret, after former: (any Enclave)?) -> any Enclave {
        switch self {
        case .software: SoftwareEnclave(deviceSecret: device.secret)
        case .tpm: former as? TPMEnclave ?? TPMEnclave()
        }
    }
}

/// The stored form of an enclave's key.
struct EnclaveKey: Equatable {
    let publicKey: [UInt8]
    /// The private key in a form that only the enclave that made it can use.
    let blob: [UInt8]
}

extension EnclaveKey: FieldCodable {
    init(from fields: inout Fields) throws {
        self.init(publicKey: try fields.bytes(), blob: try fields.bytes())
    }

    var fields: [[UInt8]] { [publicKey, blob] }
}

/// An enclave without hardware: a blob is the private key, encrypted under the device secret and the authorization.
/// Against someone who can read the device secret, it is as strong as the passphrase and no stronger.
struct SoftwareEnclave: Enclave {
    let deviceSecret: SecretBytes

    func createKey(authorization: SecretBytes, isGuessable: Bool) throws -> EnclaveKey {
        let secretKey: SecretBytes = P256.generateSecretKey()
        let publicKey: [UInt8] = try P256.publicKey(secretKey: secretKey)
        return EnclaveKey(publicKey: publicKey, blob: try box(for: publicKey, authorization).sealSecret(secretKey))
    }

    func sharedSecret(of key: EnclaveKey, with peer: [UInt8], authorization: SecretBytes) throws -> SecretBytes {
        try P256.sharedSecret(secretKey: box(for: key.publicKey, authorization).openSecret(key.blob), publicKey: peer)
    }

    func reauthorize(_ key: EnclaveKey, from old: SecretBytes, to new: SecretBytes) throws -> EnclaveKey {
        let secretKey = try box(for: key.publicKey, old).openSecret(key.blob)
        return EnclaveKey(publicKey: key.publicKey, blob: try box(for: key.publicKey, new).sealSecret(secretKey))
    }

    func check(_ authorization: SecretBytes, opens key: EnclaveKey) throws {
        _ = try box(for: key.publicKey, authorization).openSecret(key.blob)
    }

    private func box(for publicKey: [UInt8], _ authorization: SecretBytes) throws -> Box {
        try Box(
            derivedFrom: SecretBytes(joining: [deviceSecret, authorization]), salt: publicKey,
            info: "cypher software enclave v1")
    }
}
