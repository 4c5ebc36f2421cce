import CTSS2
import Glibc
import Primitives
import Sealing

/// Carries out each request on the TPM, and turns the outcome into a reply.
final class RequestHandler {
    /// A TPM with no resource manager has room for about three objects, which other processes may hold for a moment.
    private static let attemptsWhenFull: Int = 200

    private let tcti: String
    private var tpm: TPMConnection?

    init(tcti: String) { self.tcti = tcti }

    func answer(_ request: TPMMessage) -> TPMMessage {
        do {
            for _ in 1..<Self.attemptsWhenFull {
                do {
                    return try perform(request)
                } catch let status as TPMStatus where status.isFull {
                    usleep(.random(in: 5_000...50_000))
                }
            }
            return try perform(request)
        } catch let status as TPMStatus {
            if status.isUnreachable { return TPMMessage(.absent, blob: Array("nothing answers at \(tcti)".utf8)) }
            if status.isLockout { return TPMMessage(.lockedOut) }
            if status.isWrongAuthorization { return TPMMessage(.wrongAuthorization) }
            return TPMMessage(.refused, blob: Array(status.description.utf8))
        } catch let missing as TPMConnection.NoParent {
            return TPMMessage(missing.hasOwnerPassword ? .ownerPassword : .otherChip)
        } catch {
            return TPMMessage(.refused, blob: Array("the request is malformed".utf8))
        }
    }

    private func perform(_ request: TPMMessage) throws -> TPMMessage {
        let tpm: TPMConnection = try self.tpm ?? TPMConnection(tcti: tcti)
        self.tpm = tpm
        switch request.kind {
        case .createKey, .createBindingKey, .createSigningKey:
            let template: TPM2B_PUBLIC =
                request.kind == .createSigningKey
                ? .signingKey : .agreementKey(countsFailures: request.kind == .createKey)
            let key: KeyBlob = try tpm.createKey(template, request.secret)
            return TPMMessage(.done, blob: try key.encoded(), value: key.point)
        case .agree:
            let shared: SecretBytes = try tpm.agree(KeyBlob(request.blob), request.secret, with: request.value)
            return TPMMessage(.done, secret: shared)
        case .reauthorize:
            let half = request.secret.count / 2
            let key = try tpm.reauthorize(
                KeyBlob(request.blob), from: request.secret.prefix(half), to: request.secret.suffix(half))
            return TPMMessage(.done, blob: try key.encoded(), value: key.point)
        case .sign:
            return TPMMessage(.done, value: try tpm.sign(KeyBlob(request.blob), request.secret, digest: request.value))
        case .load:
            let key = try KeyBlob(request.blob)
            try tpm.load(key)
            return TPMMessage(.done, value: key.point)
        default:
            throw CryptoError.invalidKey
        }
    }
}
