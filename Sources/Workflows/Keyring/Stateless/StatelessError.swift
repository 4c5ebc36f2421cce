import OpenPGP

/// Why work on keys outside the store was refused.
package enum StatelessError: Error, CustomStringConvertible {
    case locked(Fingerprint)
    case badPrimaryKey(Fingerprint, KeyProblem)
    case cannotCertify(Fingerprint, KeyProblem)
    case notMIMEText

    package var description: String {
        switch self {
        case .locked(let key): "the secret key \(key) is locked, and no password that was given opens it"
        case .badPrimaryKey(let key, let problem): "cannot update \(key): \(problem)"
        case .cannotCertify(let key, let problem): "cannot certify with \(key): \(problem)"
        case .notMIMEText: "the input is not 7-bit text with CRLF line ends and no blanks before them"
        }
    }
}
