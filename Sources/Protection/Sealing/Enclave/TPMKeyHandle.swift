import Primitives

/// What it takes to use a P-256 key that was made in a TPM and never leaves it.
///
/// The key's authorization is random, and is sealed together with it. A reseal therefore never needs that TPM.
package struct TPMKeyHandle {
    package enum Role { case signing, agreement }

    private static let authorizationSize: Int = 32
    private static let coordinateSize: Int = 32

    private let tpm: TPMEnclave
    private let key: EnclaveKey
    private let authorization: SecretBytes

    /// The uncompressed public point.
    package var point: [UInt8] { key.publicKey }
    /// The bytes to seal.
    package var encoded: SecretBytes { SecretBytes(joining: [authorization, key.blob]) }

    package init(generatingFor role: Role, in session: StoreSession) throws {
        tpm = session.tpm
        authorization = Random.secret(Self.authorizationSize)
        let reply: TPMMessage = try tpm.ask(
            TPMMessage(role == .signing ? .createSigningKey : .createBindingKey, secret: authorization))
        key = EnclaveKey(publicKey: reply.value, blob: reply.blob)
    }

    /// Throws unless this machine's TPM can load the key.
    package init(decoding encoded: SecretBytes, in session: StoreSession) throws {
        tpm = session.tpm
        authorization = encoded.prefix(Self.authorizationSize)
        let blob = [UInt8](revealing: encoded.dropFirst(Self.authorizationSize))
        key = EnclaveKey(publicKey: try tpm.ask(TPMMessage(.load, blob: blob)).value, blob: blob)
    }

    /// ECDSA uses only as much of a digest as the curve is large, so the TPM need not know the hash.
    package func sign(digest: [UInt8]) throws -> (r: [UInt8], s: [UInt8]) {
        let request = TPMMessage(
            .sign, secret: authorization, blob: key.blob, value: Array(digest.prefix(Self.coordinateSize)))
        let signature: [UInt8] = try tpm.ask(request).value
        return (Array(signature.prefix(Self.coordinateSize)), Array(signature.dropFirst(Self.coordinateSize)))
    }

    /// Returns the X coordinate of ECDH with `peer`.
    package func sharedSecret(with peer: [UInt8]) throws -> SecretBytes {
        try tpm.sharedSecret(of: key, with: peer, authorization: authorization)
    }
}
