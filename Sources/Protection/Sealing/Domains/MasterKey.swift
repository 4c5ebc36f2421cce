import Primitives

/// A domain's keys: one for its records, and one for its index terms.
struct MasterKey {
    var bytes: SecretBytes = Random.secret(2 * Box.keySize)

    var recordKey: SecretBytes { bytes.prefix(Box.keySize) }
    var termKey: SecretBytes { bytes.suffix(Box.keySize) }

    /// Only hashes of the terms are stored, so their key must stay. They lie inside records, under the new key.
    func renewed() -> MasterKey {
        MasterKey(bytes: SecretBytes(joining: [Random.secret(Box.keySize), termKey]))
    }
}

/// The secrets that master keys are wrapped under.
struct Roots {
    let root: SecretBytes
    /// For the domains that the privacy lock covers: the lock's secret if it is on, and else the root.
    /// Nil until the lock has been opened.
    var covered: SecretBytes?

    func box(for domain: Domain) throws -> Box {
        guard let secret = domain.isAlwaysOpen ? root : covered else { throw SealingError.privacyLocked }
        return try Box(derivedFrom: secret, info: "cypher master keys v1")
    }
}
