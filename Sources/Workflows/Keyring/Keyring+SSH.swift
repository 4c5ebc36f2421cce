import OpenPGP
import Primitives
import SSH

/// A key of a certificate that is flagged for authentication, and whether SSH can use it.
package struct AuthenticationKey {
    package let owner: StoredKey
    package let key: PublicKey
    package fileprivate(set) var identity: Result<SSHIdentity, SSHKeyProblem>
}

/// A reason why a key is of no use for SSH.
package enum SSHKeyProblem: Error, CustomStringConvertible {
    case noAuthenticationKey
    case policy(KeyProblem)
    case notInOpenSSH(algorithm: String)
    /// The agent signs whatever it is sent, so a client could forge OpenPGP signatures by this key.
    case alsoSigns

    package var description: String {
        switch self {
        case .noAuthenticationKey: "it has no key for authentication"
        case .policy(let problem): problem.description
        case .notInOpenSSH(let algorithm): "OpenSSH cannot use this \(algorithm) key"
        case .alsoSigns: "it can also sign or certify, so a client of the agent could forge your signature"
        }
    }
}

extension Keyring {
    /// Returns the key by which the owner of a certificate logs in: the newest that SSH can use, or `only` that one.
    /// If there is none, it throws the `SSHKeyProblem` of the newest.
    package func sshKey(of owner: StoredKey, only: Fingerprint? = nil) throws -> (key: PublicKey, identity: SSHIdentity)
    {
        if let problem = owner.certificate.problem(at: now) { throw SSHKeyProblem.policy(problem) }
        let named: [AuthenticationKey] = try authenticationKeys(of: owner).filter {
            only == nil || $0.key.fingerprint == only
        }
        let usable: AuthenticationKey? = named.first { (try? $0.identity.get()) != nil }
        guard let chosen = usable ?? named.first else { throw SSHKeyProblem.noAuthenticationKey }
        return (chosen.key, try chosen.identity.get())
    }

    /// Returns the authentication keys of the user's own certificates. Those with an identity are all that the agent
    /// serves.
    package func agentKeys() throws -> [AuthenticationKey] {
        let own: [StoredKey] = try ownKeys()
        // The numbers are compared, since the same ones under another date have another fingerprint.
        let signers: [SSHKey] = own.flatMap(\.certificate.keysTrustedToSign).compactMap(SSHKey.init)
        return try own.flatMap(authenticationKeys).map { candidate in
            guard case .success(let identity) = candidate.identity else { return candidate }
            var checked: AuthenticationKey = candidate
            if signers.contains(identity.key) { checked.identity = .failure(.alsoSigns) }
            if !candidate.owner.hasSecret(candidate.key) { checked.identity = .failure(.policy(.subkey(.noSecret))) }
            return checked
        }
    }

    /// Returns the keys that the agent serves, each once.
    package func agentIdentities() throws -> [SSHIdentity] {
        try agentKeys().compactMap { try? $0.identity.get() }.unique(by: \.key.blob)
    }

    /// Signs `data` for an SSH client, or returns nil if the agent does not serve the key. Nothing is unsealed for a
    /// request that is refused.
    package func sshSignature(of data: [UInt8], byKeyBlob blob: [UInt8], flags: SignatureFlags) throws -> [UInt8]? {
        func served() throws -> AuthenticationKey? {
            try agentKeys().first { (try? $0.identity.get())?.key.blob == blob }
        }
        guard let chosen = try served() else { return nil }
        let algorithm: SSHSignatureAlgorithm = try chosen.identity.get().key.algorithm(for: flags)
        let key = try privateKey(
            chosen.key, of: chosen.owner, to: "use SSH as \(chosen.owner.certificate.name(at: now))")
        // The key may have been revoked while a prompt was open.
        guard try served() != nil else { return nil }
        switch try key.sign(message: data, hashedWith: algorithm.hash) {
        case .rsa(let value), .edDSA(let value): return algorithm.signature(value)
        case .ecdsa(let r, let s): return algorithm.signature(r: r, s: s)
        case .postQuantum: return nil
        }
    }

    /// A key that any stored certificate says was stolen is revoked here too, and so are its subkeys.
    private func authenticationKeys(of owner: StoredKey) throws -> [AuthenticationKey] {
        guard let valid = try? owner.certificate.validated(at: now) else { return [] }
        let revocations = KnownRevocations()
        func theft(of key: PublicKey) throws -> KeyProblem? {
            try revocations.hardRevocation(of: key, store: self).map(KeyProblem.revoked)
        }
        func identity(of key: PublicKey, problem: KeyProblem?) throws -> Result<SSHIdentity, SSHKeyProblem> {
            if let problem = try problem ?? theft(of: valid.primaryKey.key) ?? theft(of: key) {
                return .failure(.policy(problem))
            }
            guard let encoded = SSHKey(key) else { return .failure(.notInOpenSSH(algorithm: key.algorithmName)) }
            let comment = "openpgp:\(key.fingerprint.keyID) \(owner.certificate.name(at: now))"
            return .success(SSHIdentity(encoded, comment: comment))
        }
        return try valid.authenticationKeys.map { key, problem in
            AuthenticationKey(owner: owner, key: key, identity: try identity(of: key, problem: problem))
        }
    }
}

extension SSHKey {
    fileprivate init?(_ key: PublicKey) {
        switch key.raw {
        case .rsa(let n, let e)?: self.init(modulus: n, exponent: e)
        case .ecdsa(let curve, let point)?: self.init(curve, point: point)
        case .edDSA(let curve, let point)?: self.init(curve, point: point)
        case .ecdh?, .montgomery?, nil: return nil
        }
    }
}
