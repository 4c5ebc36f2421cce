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

    /// Returns the primary user ID at `time`, or else the fingerprint.
    package func name(at time: Time) -> String {
        ((try? validated(at: time))?.userIDs.first?.userID ?? userIDs.first)?.text ?? fingerprint.description
    }

    /// Each once, in lower case.
    package var addresses: [String] { userIDs.compactMap(\.address).unique { Array($0.utf8) } }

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

/// The state of a key or a subkey, in one word.
package enum KeyStatus: String, Sendable {
    case valid, expired, revoked, invalid

    package init(_ problem: KeyProblem?) {
        switch problem?.cause {
        case nil: self = .valid
        case .expired?: self = .expired
        case .revoked?: self = .revoked
        default: self = .invalid
        }
    }
}
