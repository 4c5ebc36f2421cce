import Platform
import Primitives

/// What opens the store's secrets. A store has no mode until it takes its first one.
package enum Mode: String, Sendable, CaseIterable {
    /// The passphrase; the recovery code sets a new one.
    case standard
    /// The passphrase, every time. There is no recovery code.
    case high
    /// The device secret alone.
    case device

    package var needsPassphrase: Bool { self != .device }
}

/// A user's choice of how secrets shall be protected, for the first set-up or for a reseal.
package struct Protection: Sendable {
    package let mode: Mode
    /// Without one, a mode that needs a passphrase keeps the present one.
    let passphrase: SecretBytes?
    /// Otherwise the code that the store has, if any, stays valid. `high` drops it.
    let makesRecoveryCode: Bool
    /// How hard the passphrase is stretched. The store keeps these parameters.
    package var cost: Argon2id = Argon2id(passes: 3, lanes: 4, memoryKiB: 64 << 10)

    package static func standard(passphrase: SecretBytes, newRecoveryCode: Bool) -> Protection {
        Protection(mode: .standard, passphrase: passphrase, makesRecoveryCode: newRecoveryCode)
    }

    package static func high(passphrase: SecretBytes) -> Protection {
        Protection(mode: .high, passphrase: passphrase, makesRecoveryCode: false)
    }

    /// For a reseal that leaves the passphrase as it is.
    package static func samePassphrase(_ mode: Mode, newRecoveryCode: Bool = false) -> Protection {
        Protection(mode: mode, passphrase: nil, makesRecoveryCode: newRecoveryCode && mode != .high)
    }

    package static func device(newRecoveryCode: Bool) -> Protection {
        Protection(mode: .device, passphrase: nil, makesRecoveryCode: newRecoveryCode)
    }
}

/// Proof that the user may open the store's secrets. It holds a derived key, not the passphrase, and ends with the
/// next reseal.
package struct Authentication: Sendable {
    let authorization: SecretBytes
    /// The digest of the header that it was checked against. It is good for no other.
    let headerDigest: [UInt8]
    /// The stretched passphrase, for a reseal that keeps it. The unlock cache does not hold it.
    var stretched: SecretBytes?
    /// It came from the unlock cache, and so cannot change how the store is protected.
    package internal(set) var isCached: Bool = false
}

/// The slow part of applying a `Protection`, done before the database is locked.
struct Credentials {
    let mode: Mode
    let stretching: Stretching?
    let stretchedPassphrase: SecretBytes?
    let recoveryCode: RecoveryCode?

    /// `present` is the passphrase that the store has now.
    init(_ protection: Protection, present: (how: Stretching?, stretched: SecretBytes?) = (nil, nil)) throws {
        mode = protection.mode
        recoveryCode = protection.makesRecoveryCode ? RecoveryCode() : nil
        guard let passphrase = protection.passphrase else {
            (stretching, stretchedPassphrase) = mode.needsPassphrase ? present : (nil, nil)
            guard stretchedPassphrase != nil || !mode.needsPassphrase else { throw SealingError.passphraseNeeded }
            return
        }
        guard !passphrase.isEmpty else { throw SealingError.emptyPassphrase }
        stretching = Stretching(cost: protection.cost, salt: Random.bytes(Stretching.saltSize))
        stretchedPassphrase = try stretching?.stretch(passphrase)
    }
}

/// How a store's passphrase becomes a key.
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
