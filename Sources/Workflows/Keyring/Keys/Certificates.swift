import OpenPGP
import Platform
import Primitives

extension Certificate {
    /// Why the whole certificate cannot be used at `time`.
    package func problem(at time: Time) -> KeyProblem? {
        do {
            return try validated(at: time).primaryKey.problem(at: time)
        } catch {
            return error
        }
    }

    /// The primary user ID, or else the fingerprint. Escape it before showing it.
    package var name: String {
        ((try? validated(at: .now))?.userIDs.first?.userID ?? userIDs.first)?.text ?? fingerprint.description
    }

    /// Each once, in lower case.
    package var addresses: [String] { userIDs.compactMap(\.address).unique { Array($0.utf8) } }

    /// The certificate as someone to encrypt to. `hardRevocation` gives one of its primary key that is known elsewhere.
    package func recipient(
        for use: KeyFlags = .encrypt, at time: Time, hardRevocation: (PublicKey) throws -> Revocation?
    )
        throws -> Recipient
    {
        do {
            let recipient: Recipient = try validated(at: time).recipient(for: use)
            if let revocation = try hardRevocation(primaryKey) { throw KeyProblem.revoked(revocation) }
            return recipient
        } catch let problem as KeyProblem {
            throw OpenPGPError.cannotEncrypt(to: fingerprint, problem)
        }
    }
}

extension [Certificate] {
    /// With the copies of each certificate merged into one.
    package func joined() -> [Certificate] {
        let copies: [Fingerprint: [Certificate]] = Dictionary(grouping: self, by: \.fingerprint)
        return unique(by: \.fingerprint).map { first in
            first.merging(Array(copies[first.fingerprint, default: []].dropFirst()))
        }
    }
}
