import Primitives
import Profiles
import Terminal

extension Prompt {
    /// How often a secret may be mistyped.
    package static let tries: Int = 3

    /// The terminal, for a `secret` that `option` could have given instead.
    package static func needed(for secret: String, or option: Option, status: ExitStatus = .locked) throws -> Prompt {
        guard let prompt = Prompt() else {
            throw Failure(
                status, "\(secret) is needed, and there is no terminal on which to ask for it",
                hint: "Put it in a file, and pass \(option.spelling) PATH.")
        }
        return prompt
    }

    /// Asks for a secret that is being chosen, twice, since a slip could never be undone.
    package func newSecret(_ name: String) throws -> SecretBytes {
        for _ in 0..<Self.tries {
            let first: SecretBytes = try secret("\(name): ")
            if first.isEmpty {
                try say("It must not be empty.")
            } else if try secret("Once more: ") == first {
                return first
            } else {
                try say("The two differ.")
            }
        }
        throw Failure(.locked, "nothing was chosen in \(Self.tries) tries", hint: "Run the command again.")
    }
}

extension Option {
    package static let profile: Option = .value(
        "profile", "PROFILE", kind: .suggested(Profile.all.map(\.name)),
        help: "universal (the default; GnuPG reads it) or advanced (version 6, Argon2id)")
}
