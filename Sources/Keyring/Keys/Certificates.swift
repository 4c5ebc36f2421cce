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

    /// The certificate as someone to encrypt to.
    package func recipient(for use: KeyFlags = .encrypt, at time: Time) throws(OpenPGPError) -> Recipient {
        do {
            return try validated(at: time).recipient(for: use)
        } catch {
            throw .cannotEncrypt(to: fingerprint, error)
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
