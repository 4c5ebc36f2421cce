import Profiles
import Terminal

// What `cypher` and its SOP interface both declare.

package let cypherVersion: String = "0.1.0"

extension Option {
    package static let profile: Option = .value(
        "profile", "PROFILE", kind: .suggested(Profile.all.map(\.name)),
        help: "universal (the default; GnuPG reads it), advanced (version 6, Argon2id) or rsa (RSA-4096)")
}
