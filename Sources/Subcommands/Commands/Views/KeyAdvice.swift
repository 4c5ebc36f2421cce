import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Terminal

// What a key needs next, on standard error.

extension StoredKey {
    var name: String { certificate.name }

    /// Says so if `query` has found this key only by a subkey that anyone could have listed.
    func noteIfOnlyListing(_ query: String) {
        if !isNamed(by: query) { Console.note("\(query) is listed as a subkey by \(fingerprint)") }
    }

    /// Warns where the key, or the last of the subkeys in use, has less than 30 days left.
    func warnIfExpiring(_ used: [PublicKey], at now: Time) {
        guard let valid = try? certificate.validated(at: now) else { return }
        let ends: [Time?] = valid.keys.filter { used.map(\.fingerprint).contains($0.key.fingerprint) }.map(\.expires)
        let last: Time? = ends.contains(nil) ? nil : ends.compactMap { $0 }.max()
        guard let end = [last, valid.primaryKey.expires].compactMap({ $0 }).min(), end > now,
            end - now < 30 * Time.secondsPerDay
        else { return }
        let remedy: String =
            isOwn
            ? "Renew it with 'cypher expire \(fingerprint) 3y'."
            : "Its owner can renew it with 'cypher expire'; then import it again."
        Console.warning("the key of \(name) expires on \(end.date). \(remedy)")
    }

    /// The same for the subkeys that new messages go to.
    func warnIfExpiring(at now: Time) {
        warnIfExpiring((try? certificate.validated(at: now).recipient().keys) ?? [], at: now)
    }

    /// Warns where a key that is still in use has lost its last user ID, or its last subkey for encryption.
    func warnOfGaps(at now: Time) {
        guard let valid = try? certificate.validated(at: now), valid.primaryKey.problem(at: now) == nil else { return }
        if !valid.userIDs.isEmpty, valid.userIDs.allSatisfy(\.isRevoked) {
            Console.warning("the key has no user ID left. Add one with 'cypher userid add \(fingerprint) USERID'.")
        }
        if valid.subkeys.contains(where: { !$0.flags.isDisjoint(with: .encrypt) }), (try? valid.recipient()) == nil {
            Console.warning("nobody can encrypt to the key now. Add a subkey with 'cypher rotate \(fingerprint)'.")
        }
    }
}

extension Console {
    /// After a change to one of the user's keys.
    static func publish(_ key: StoredKey, backingUp needsBackup: Bool = false) {
        let export: DisplayText = "cypher export \(key.fingerprint.keyID)"
        nextSteps(
            (needsBackup ? [("Back it up again:", "\(export) --secret -o secret-key.asc")] : [])
                + [("Publish the new certificate:", "\(export) -o certificate.asc")])
    }
}

extension [Fingerprint] {
    /// Warns of each of these secrets that no stored certificate goes with it.
    func warnOfLostCertificates() {
        for secret in self {
            Console.warning(
                "the secret key \(secret) is kept, but its certificate is lost. It cannot be used or backed up until you "
                    + "import that again.")
        }
    }
}
