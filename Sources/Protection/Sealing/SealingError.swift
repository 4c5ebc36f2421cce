import Platform
import Primitives

/// The reason why the protected store refused. The database under it throws `StoreError`.
package enum SealingError: Error, Equatable, CustomStringConvertible {
    case noHome
    case noStore
    /// A later release wrote something that this one does not know.
    case newerFeature
    case damaged(Part)
    /// The store was copied from elsewhere, or its device secret was lost.
    case deviceSecretMissing(Path)
    case passphraseNeeded
    /// A domain that the privacy lock covers was used before any authentication.
    case privacyLocked
    /// The store is in `device` mode, and what was asked for makes sense only with a passphrase.
    case noPassphrase
    /// The store is in `high` mode, which does not use the unlock cache.
    case neverCached
    case wrongPassphrase
    case emptyPassphrase
    case malformedRecoveryCode
    case wrongRecoveryCode
    case noRecoveryCode
    /// The code opens the root, which anyone can arrange, but the header lacks the code's proof.
    case unprovenStore
    /// The store has never held a secret, so there is nothing to authenticate against.
    case noMode
    /// The store was to be set up in one mode, but already has this other one.
    case modeAlreadyChosen(Mode)
    /// The store was resealed after this authentication was made.
    case resealedMeanwhile
    case noSuchSecret([UInt8])

    package var description: String {
        switch self {
        case .noHome: "neither CYPHER_HOME nor HOME says where the store is"
        case .noStore: "there is no store"
        case .newerFeature: "the store uses a feature of a newer cypher"
        case .damaged(.strayRecords(let count)): "the store is damaged: \(count) of its records belong to no domain"
        case .damaged(.protection): "the store is damaged: its protection has been changed without the passphrase"
        case .damaged(let part): "the store is damaged: \(part) is missing or has been changed"
        case .deviceSecretMissing(let file): "the store is bound to a device secret that is not here: \(file)"
        case .passphraseNeeded: "the store's passphrase is needed"
        case .privacyLocked: "the store's privacy lock is on, so its passphrase is needed"
        case .noPassphrase: "the store has no passphrase"
        case .neverCached: "a store in high mode asks for its passphrase every time"
        case .wrongPassphrase: "the passphrase is wrong"
        case .emptyPassphrase: "the passphrase is empty"
        case .malformedRecoveryCode:
            "a recovery code has \(RecoveryCode.length) letters and digits, or \(RecoveryCode.shortLength)"
        case .wrongRecoveryCode: "the recovery code is wrong"
        case .noRecoveryCode: "the store has no recovery code"
        case .unprovenStore: "this store was not made with that recovery code, or its header has been changed"
        case .noMode: "the store holds no secret yet"
        case .modeAlreadyChosen(.device): "the store is already set up without a passphrase"
        case .modeAlreadyChosen(let mode): "the store is already set up with a passphrase, in \(mode) mode"
        case .resealedMeanwhile: "another command changed the store's passphrase or mode meanwhile"
        case .noSuchSecret(let id): "the store has no secret for \(id.hex)"
        }
    }
}

/// A part of the store that can be missing, changed or out of step with the rest.
package enum Part: Equatable, Sendable, CustomStringConvertible {
    case deviceSecret(Path)
    case header
    /// The header's tag does not match its mode, enclave, recovery key or privacy lock.
    case protection
    case catalog
    case manifest(Domain)
    case rowList(Domain)
    case index(Domain)
    case row(Domain, key: [UInt8])
    /// Records that no domain accounts for.
    case strayRecords(Int)

    package var description: String {
        switch self {
        case .deviceSecret(let file): "the device secret \(file)"
        case .header: "the header"
        case .protection: "the header's record of the mode, enclave, recovery key and privacy lock"
        case .catalog: "the header or the catalog of domains"
        case .manifest(let domain): "the manifest of \(domain.name)"
        case .rowList(let domain): "a list of rows in \(domain.name)"
        case .index(let domain): "the index of \(domain.name)"
        case .row(let domain, let key):
            domain.holdsSecrets ? "the sealed secret \(key.hex)" : "the row \(key.hex) in \(domain.name)"
        case .strayRecords(let count): "records that belong to no domain (\(count))"
        }
    }
}

/// Runs `body`, which parses or decrypts `part`, and reports truncated bytes or a wrong tag as damage to `part`.
package func reading<Result>(_ part: @autoclosure () -> Part, _ body: () throws -> Result) throws -> Result {
    do {
        return try body()
    } catch is Cursor.Truncated, CryptoError.authenticationFailed, CryptoError.invalidKey {
        throw SealingError.damaged(part())
    }
}
