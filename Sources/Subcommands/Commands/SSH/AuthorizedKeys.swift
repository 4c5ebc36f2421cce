import CommandSupport
import Keyring
import OpenPGP
import Terminal

extension Keyring {
    /// Returns the line for `authorized_keys` of a stored key, or of `only` one of its subkeys. It warns where that is
    /// the user's own key and the agent would not serve it.
    func authorizedKeysLine(of owner: StoredKey, only: Fingerprint?) throws -> String {
        do {
            let (key, identity) = try sshKey(of: owner, only: only)
            let own: [AuthenticationKey] = try owner.isOwn ? agentKeys() : []
            let inAgent: AuthenticationKey? = own.first {
                $0.owner.fingerprint == owner.fingerprint && $0.key.fingerprint == key.fingerprint
            }
            if case .failure(let problem)? = inAgent?.identity {
                Console.warning(
                    "'cypher ssh-agent' does not serve \(key.fingerprint): \(problem). \(problem.hint(for: owner))")
            }
            return identity.line
        } catch SSHKeyProblem.noAuthenticationKey where only != nil {
            throw Failure(
                .cannotSign, "that subkey of \(owner.name) is not for authentication",
                hint: "'cypher show \(owner.fingerprint)' lists the subkeys and their uses.")
        } catch let problem as SSHKeyProblem {
            throw Failure(
                problem.status, "cannot use \(owner.name) for SSH: \(problem)", hint: problem.hint(for: owner))
        }
    }
}

extension SSHKeyProblem {
    fileprivate var status: ExitStatus {
        switch self {
        case .notInOpenSSH: .unsupportedAlgorithm
        case .policy(let problem): problem.status(else: .cannotSign)
        case .noAuthenticationKey, .alsoSigns: .cannotSign
        }
    }

    fileprivate func hint(for owner: StoredKey) -> String {
        guard case .policy(let problem) = self else {
            return owner.isOwn
                ? sshSubkeyHint(to: "\(owner.fingerprint)") : "Ask its owner for an Ed25519 subkey for authentication."
        }
        guard owner.isOwn else { return problem.recipientHint }
        if case .revoked = problem { return "Make a new key with 'cypher keygen'." }
        return problem.ownerHint(owner.fingerprint, for: .authenticate)
    }
}

func sshSubkeyHint(to key: String) -> String {
    "Add a subkey for SSH with 'cypher subkey add \(key) --use authenticate'."
}
