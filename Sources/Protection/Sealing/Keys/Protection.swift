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

/// The entry that `cypher unlock` leaves in the kernel keyring: the digest of one store's header, and its
/// authorization. The authorization is derived from the passphrase and the device secret, and is of no use for another
/// store or after a reseal.
package struct UnlockCache {
    /// The key is named after the store's folder, so that it can be dropped whatever state the store is in.
    private let key: KernelKey

    /// Fails if the store's folder does not exist.
    package init?(of home: Home) {
        guard let label = home.storeFolder.inodeLabel else { return nil }
        key = KernelKey(named: "cypher:\(label)")
    }

    /// Returns whether there was an entry.
    package func drop() throws -> Bool { try key.remove() }

    func keep(_ authentication: Authentication, for seconds: Int) throws {
        try key.store(SecretBytes(joining: [authentication.headerDigest, authentication.authorization]), for: seconds)
    }

    /// Returns the entry only if it was made for `header`. A TPM would count any other as a wrong guess. An entry also
    /// does not depend on the header's salt, so it could not show whether a tag is required.
    func authentication(for header: Header) -> Authentication? {
        guard let digest = try? header.digest(), let entry = try? key.read(count: digest.count + Box.keySize),
            entry.prefix(digest.count).constantTimeEquals(digest)
        else { return nil }
        return Authentication(authorization: entry.suffix(Box.keySize), headerDigest: digest, isCached: true)
    }
}

extension ProtectedStore {
    /// Whether the unlock cache has an entry for the store as it is now.
    package var isUnlocked: Bool { cacheEntry != nil }

    /// Lets this user's processes do without the passphrase for `seconds`.
    package func unlock(for seconds: Int, with authentication: Authentication) throws {
        guard mode == .standard else { throw mode == .high ? SealingError.neverCached : .noPassphrase }
        guard !authentication.isCached else { throw SealingError.passphraseNeeded }
        guard let cache = UnlockCache(of: home) else { throw SealingError.noStore }
        try cache.keep(authentication, for: seconds)
    }

    /// Returns nil unless the store is in `standard` mode and unlocked, and the kernel keyring is available.
    package func cachedAuthentication() throws -> Authentication? {
        do {
            return try cacheEntry.map(accept)
        } catch SealingError.wrongPassphrase {
            _ = try? UnlockCache(of: home)?.drop()
            return nil
        }
    }

    private var cacheEntry: Authentication? {
        mode == .standard ? UnlockCache(of: home)?.authentication(for: opened.header) : nil
    }
}
