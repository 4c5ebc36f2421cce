import Platform
import Primitives

/// Why the TPM could not be used. Software never stands in for it.
package enum TPMError: Error, Equatable, CustomStringConvertible {
    case absent(String)
    /// The store's keys were made by another TPM, or by this one before it was cleared.
    case otherChip
    case lockedOut
    case refused(String)
    case helperFailed(String)

    package var description: String {
        switch self {
        case .absent(let reason): "there is no TPM to be reached: \(reason)"
        case .otherChip: "the store is bound to another TPM, or this one has been cleared"
        case .lockedOut: "the TPM is in lockout after too many wrong passphrases or power cuts"
        case .refused(let reason): "the TPM refused: \(reason)"
        case .helperFailed(let reason): "the TPM cannot be used: \(reason)"
        }
    }
}

/// A TPM 2.0, reached through `cypher-tpm`. The helper starts with the first request, and serves all that follow.
final class TPMEnclave: Enclave {
    private static let helperName: String = "cypher-tpm"

    private var helper: Subprocess?

    func createKey(authorization: SecretBytes) throws -> EnclaveKey {
        try key(from: ask(TPMMessage(.createKey, secret: authorization)))
    }

    func createBindingKey(authorization: SecretBytes) throws -> EnclaveKey {
        try key(from: ask(TPMMessage(.createBindingKey, secret: authorization)))
    }

    func sharedSecret(of key: EnclaveKey, with peer: [UInt8], authorization: SecretBytes) throws -> SecretBytes {
        let shared: SecretBytes = try ask(TPMMessage(.agree, secret: authorization, blob: key.blob, point: peer)).secret
        guard shared.count == Box.keySize else { throw TPMError.refused("it gave no shared secret") }
        return shared
    }

    func reauthorize(_ key: EnclaveKey, from old: SecretBytes, to new: SecretBytes) throws -> EnclaveKey {
        try self.key(from: ask(TPMMessage(.reauthorize, secret: SecretBytes(joining: [old, new]), blob: key.blob)))
    }

    func check(_ authorization: SecretBytes, opens key: EnclaveKey) throws {
        _ = try sharedSecret(of: key, with: key.publicKey, authorization: authorization)
    }

    private func key(from reply: TPMMessage) -> EnclaveKey { EnclaveKey(publicKey: reply.point, blob: reply.blob) }

    private func ask(_ request: TPMMessage) throws -> TPMMessage {
        let reply: TPMMessage = try exchange(request)
        switch reply.kind {
        case .done: return reply
        case .wrongAuthorization: throw CryptoError.authenticationFailed
        case .otherChip: throw TPMError.otherChip
        case .lockedOut: throw TPMError.lockedOut
        case .absent: throw TPMError.absent(String(decoding: reply.blob, as: UTF8.self))
        case .refused: throw TPMError.refused(String(decoding: reply.blob, as: UTF8.self))
        case .createKey, .createBindingKey, .agree, .reauthorize:
            throw TPMError.helperFailed("\(Self.helperName) talks nonsense")
        }
    }

    private func exchange(_ request: TPMMessage) throws -> TPMMessage {
        do {
            // The helper reads this variable too, but cannot say what is wrong with it.
            _ = try ThisProcess.variable("CYPHER_TPM_TCTI")
            helper = try helper ?? Subprocess(Helper.path(of: Self.helperName))
            try helper?.input.map(request.write)
            if let pipe = helper?.output, let reply = try TPMMessage(from: pipe) { return reply }
        } catch let error as SystemError where error.isShortage || error.isNotUTF8 {
            // The machine is at fault, and neither the TPM nor the installation.
            throw error
        } catch let error where error is Helper.Missing || error is SystemError {
            throw TPMError.helperFailed("\(error)")
        }
        throw TPMError.helperFailed("\(Self.helperName) ended without an answer")
    }
}
