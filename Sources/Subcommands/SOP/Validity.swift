import OpenPGP
import Primitives

extension Certificate {
    /// Whether one of `authorities` vouches for a user ID that `matches`, while the owner has withdrawn neither the
    /// key nor that user ID.
    func hasUserID(
        where matches: (UserID) -> Bool, certifiedBy authorities: [Certificate], at time: Time, now: Time
    )
        -> Bool
    {
        guard let valid = try? validated(at: time, now: now), valid.primaryKey.problem(at: time, isPast: true) == nil
        else {
            return false
        }
        return userIDs.filter(matches).contains { userID in
            !valid.disowns(userID) && authorities.contains { isCertified(as: userID, by: $0, at: time, now: now) }
        }
    }
}

extension Verdict {
    /// Whether the signing key and its primary key existed, unrevoked, in the very second of the signature. The
    /// policy by itself allows for clocks that differ.
    func isWithinKeyLifetime(now: Time) -> Bool {
        guard let made = signature?.created, let signer,
            let valid = try? signer.certificate.validated(at: made, now: now)
        else { return false }
        return ([valid.primaryKey] + valid.subkeys.filter { $0.key.fingerprint == signer.key.fingerprint })
            .allSatisfy { $0.key.created <= made && $0.revocation.map { made < $0.time } ?? true }
    }
}
