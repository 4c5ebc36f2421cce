import Keyring
import OpenPGP
import Primitives
import Sealing
import Terminal

/// A stored key as the policy sees it at one time, for `list` and `show`.
struct KeySummary {
    /// The primary key or a subkey.
    struct Part {
        let key: PublicKey
        /// Nil where no self-signature binds it.
        let bound: BoundKey?
        let problem: KeyProblem?

        var status: KeyStatus { KeyStatus(problem) }
        var uses: [String] { bound?.flags.names ?? [] }
    }

    let stored: StoredKey
    let primary: Part
    let subkeys: [Part]
    /// The primary one first.
    let userIDs: [String]
    let revokedUserIDs: [String]
    let reliesOnSHA1: Bool
    /// Nil unless they have been checked, which `list` does not take the time for.
    var certifications: [Certification]?

    init(_ stored: StoredKey, at time: Time) {
        let certificate: Certificate = stored.certificate
        let valid: ValidCertificate? = try? certificate.validated(at: time)
        let bound: [Fingerprint: [BoundKey]] = Dictionary(grouping: valid?.subkeys ?? [], by: \.key.fingerprint)
        let problem: KeyProblem? = valid.map { $0.primaryKey.problem(at: time) } ?? certificate.problem(at: time)
        self.stored = stored
        primary = Part(key: certificate.primaryKey, bound: valid?.primaryKey, problem: problem)
        subkeys = certificate.keys.dropFirst().map { key in
            let subkey: BoundKey? = bound[key.fingerprint]?.first
            return Part(
                key: key, bound: subkey, problem: subkey.map { $0.problem(at: time) ?? problem } ?? .noSelfSignature)
        }
        userIDs = (valid?.userIDs.filter { !$0.isRevoked }.map(\.userID) ?? certificate.userIDs).map(\.text)
        revokedUserIDs = valid?.userIDs.filter(\.isRevoked).map(\.userID.text) ?? []
        reliesOnSHA1 = valid?.reliesOnSHA1 ?? false
    }

    var json: JSON {
        .object(
            members(of: primary) + [
                ("userIDs", JSON(userIDs)),
                ("revokedUserIDs", JSON(revokedUserIDs)),
                ("hasSecret", .bool(stored.hasSecrets)),
                ("hasPrimarySecret", .bool(stored.hasSecret(primary.key))),
                ("backedUp", JSON(stored.hasSecrets ? stored.isBackedUp : nil)),
                ("trust", .string(stored.trust.rawValue)),
                ("reliesOnSHA1", .bool(reliesOnSHA1)),
                ("subkeys", .array(subkeys.map(json))),
            ] + (certifications.map { [("certifications", .array($0.map(json)))] } ?? []))
    }

    /// Without what only a store can know.
    var publicJSON: JSON {
        let parts: [JSON] = subkeys.map { .object(members(of: $0)) }
        return .object(members(of: primary) + [("userIDs", JSON(userIDs)), ("subkeys", .array(parts))])
    }

    private func json(_ certification: Certification) -> JSON {
        ["userID": .string(certification.userID.text), "by": .string(certification.certifier.fingerprint.description)]
    }

    private func json(_ subkey: Part) -> JSON {
        let hasSecret: Bool = stored.hasSecret(subkey.key)
        let isBackedUp: Bool? = hasSecret ? stored.backedUp.contains(subkey.key.fingerprint) : nil
        return .object(members(of: subkey) + [("hasSecret", .bool(hasSecret)), ("backedUp", JSON(isBackedUp))])
    }

    private func members(of part: Part) -> [(key: String, value: JSON)] {
        [
            ("fingerprint", .string(part.key.fingerprint.description)),
            ("keyID", .string(part.key.fingerprint.keyID.description)),
            ("version", .number(Int(part.key.version))),
            ("algorithm", .string(part.key.algorithmName)),
            ("uses", JSON(part.uses)),
            ("status", .string(part.status.rawValue)),
            ("problem", JSON(part.problem?.description)),
            ("created", .string(part.key.created.rfc3339)),
            ("expires", JSON(part.bound?.expires?.rfc3339)),
        ]
    }
}
