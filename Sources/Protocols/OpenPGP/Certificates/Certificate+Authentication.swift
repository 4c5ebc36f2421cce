import Primitives

extension PrivateKey {
    /// Signs a message of another protocol, without OpenPGP's trailer. `hash` is of the SHA-2 family, or nil for EdDSA,
    /// which signs the message itself. Never call it with one of a certificate's `keysTrustedToSign`.
    package func sign(message: [UInt8], hashedWith hash: Hash.Algorithm?) throws -> RawSignature {
        guard let hash else { return try sign(digest: message, hash: .sha512) }
        guard let named = try [HashAlgorithm.sha256, .sha384, .sha512].first(where: { try $0.primitive() == hash })
        else {
            throw OpenPGPError.unsupportedAlgorithm("\(hash)")
        }
        return try sign(digest: Hash(hash).update(message).digest(), hash: named)
    }
}

extension ValidCertificate {
    /// The keys that are flagged for authentication, in the order in which GnuPG prefers them: the subkeys from the
    /// newest, and then the primary key. Each comes with the reason why the policy does not let it be used, if any.
    package var authenticationKeys: [(key: PublicKey, problem: KeyProblem?)] {
        let ordered: [BoundKey] = subkeys.sorted { $0.key.created > $1.key.created } + [primaryKey]
        return ordered.filter { $0.flags.contains(.authenticate) }.map { bound in
            let own: KeyProblem? = bound.problem(at: time) ?? bound.key.signingProblem
            let isSubkey: Bool = bound.key.fingerprint != fingerprint
            return (bound.key, primaryKey.problem(at: time) ?? (isSubkey ? own.map(KeyProblem.subkey) : own))
        }
    }
}

extension Certificate {
    /// The keys whose OpenPGP signatures someone may believe: the primary key, and each subkey that a binding lets
    /// sign or certify. An old binding counts too, since others may lack the new one and a signature can be backdated.
    package var keysTrustedToSign: [PublicKey] {
        let subkeys: [Component] = components.dropFirst().filter { component in
            component.bindings.contains { $0.keyFlags?.isDisjoint(with: [.sign, .certify]) != true }
        }
        return [primaryKey] + subkeys.compactMap(\.key)
    }
}
