import Primitives

/// An enclave without hardware: a blob is the private key, encrypted under the device secret and the authorization.
/// Against someone who can read the device secret, it is as strong as the passphrase and no stronger.
struct SoftwareEnclave: Enclave {
    let deviceSecret: SecretBytes

    func createKey(authorization: SecretBytes) throws -> EnclaveKey {
        let secretKey: SecretBytes = P256.generateSecretKey()
        let publicKey: [UInt8] = try P256.publicKey(secretKey: secretKey)
        return EnclaveKey(publicKey: publicKey, blob: try box(for: publicKey, authorization).sealSecret(secretKey))
    }

    func createBindingKey(authorization: SecretBytes) throws -> EnclaveKey {
        try createKey(authorization: authorization)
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
