import OpenPGP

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
