import Platform
import Primitives

/// The choice of what opens the store's secrets. A store has no mode until it takes its first secret.
package enum Mode: String, Sendable, CaseIterable {
    /// The passphrase opens the secrets, and the recovery code can set a new passphrase.
    case standard
    /// The passphrase is needed every time, and there is no recovery code.
    case high
    /// The device secret alone opens the secrets.
    case device

    package var needsPassphrase: Bool { self != .device }
}

/// A user's choice of how secrets shall be protected, for the first set-up or for a reseal.
package struct Protection: Sendable {
    package let mode: Mode
    /// The new passphrase. If it is nil, a mode that needs a passphrase keeps the present one.
    let passphrase: SecretBytes?
    /// Whether to make a new recovery code. Otherwise an existing code stays valid, except in `high` mode.
    let makesRecoveryCode: Bool
    /// The cost of stretching the passphrase. The store keeps these parameters.
    package var cost: Argon2id = Argon2id(passes: 3, lanes: 4, memoryKiB: 64 << 10)

    package static func standard(passphrase: SecretBytes, newRecoveryCode: Bool) -> Protection {
        Protection(mode: .standard, passphrase: passphrase, makesRecoveryCode: newRecoveryCode)
    }

    package static func high(passphrase: SecretBytes) -> Protection {
        Protection(mode: .high, passphrase: passphrase, makesRecoveryCode: false)
    }

    /// Returns the protection for a reseal that leaves the passphrase as it is.
    package static func samePassphrase(_ mode: Mode, newRecoveryCode: Bool = false) -> Protection {
        Protection(mode: mode, passphrase: nil, makesRecoveryCode: newRecoveryCode && mode != .high)
    }

    package static func device(newRecoveryCode: Bool) -> Protection {
        Protection(mode: .device, passphrase: nil, makesRecoveryCode: newRecoveryCode)
    }
}

/// Proof that the user may open the store's secrets. It holds a derived key, not the passphrase, and the next reseal
/// invalidates it.
package struct Authentication: Sendable {
    let authorization: SecretBytes
    /// The digest of the header that this was checked against. It is valid for no other header.
    let headerDigest: [UInt8]
    /// The stretched passphrase, for a reseal that keeps it. The unlock cache does not hold it.
    var stretched: SecretBytes?
    /// Whether this came from the unlock cache, in which case it cannot change how the store is protected.
    package internal(set) var isCached: Bool = false
}

/// The slow part of applying a `Protection`, done before the database is locked.
struct Credentials {
    let mode: Mode
    let stretching: Stretching?
    let stretchedPassphrase: SecretBytes?
    let recoveryCode: RecoveryCode?

    /// `present` and `stretched` describe the store's present passphrase, which stays if `protection` has none.
    init(_ protection: Protection, keeping present: Stretching? = nil, stretched: SecretBytes? = nil) throws {
        mode = protection.mode
        recoveryCode = protection.makesRecoveryCode ? RecoveryCode() : nil
        if let passphrase = protection.passphrase {
            guard !passphrase.isEmpty else { throw SealingError.emptyPassphrase }
            stretching = Stretching(cost: protection.cost, salt: Random.bytes(Stretching.saltSize))
            stretchedPassphrase = try stretching?.stretch(passphrase)
        } else if mode.needsPassphrase {
            guard let stretched else { throw SealingError.passphraseNeeded }
            stretching = present
            stretchedPassphrase = stretched
        } else {
            stretching = nil
            stretchedPassphrase = nil
        }
    }
}

/// The parameters with which Argon2id turns a store's passphrase into a key.
struct Stretching {
    /// The salt's size says whether the header must have a tag. Nobody can strip the tag and shorten the salt, since
    /// the passphrase opens nothing with another salt.
    static let saltSize: Int = 32
    static let untaggedSaltSize: Int = 16

    let cost: Argon2id
    let salt: [UInt8]

    func stretch(_ passphrase: SecretBytes) throws -> SecretBytes {
        try cost.derive(from: passphrase, salt: salt, count: Box.keySize, availableMemory: Memory.available)
    }
}

extension Stretching: FieldCodable {
    init(from fields: inout Fields) throws {
        cost = Argon2id(passes: try fields.number(), lanes: try fields.number(), memoryKiB: try fields.number())
        salt = try fields.bytes()
    }

    var fields: [[UInt8]] { [cost.passes, cost.lanes, cost.memoryKiB].map { $0.bigEndianBytes(4) } + [salt] }
}
