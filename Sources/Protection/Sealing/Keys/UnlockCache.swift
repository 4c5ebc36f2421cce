import Platform
import Primitives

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
