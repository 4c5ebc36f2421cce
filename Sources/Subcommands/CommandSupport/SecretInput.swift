import OpenPGP
import Platform
import Primitives
import Terminal

extension Password {
    /// The most bytes that a file with a password, a passphrase or a recovery code may have.
    package static let fileLimit: Int = 64 << 10

    package init(reading file: File) throws {
        guard let contents = try file.readSecret(limit: Self.fileLimit) else {
            throw Failure(
                .badData, "\(file.name) is longer than \(ByteCount(Self.fileLimit)), too long for a password",
                hint: "Check that this is the right file.")
        }
        self.init(file: contents)
    }
}

extension Prompt {
    /// How many times the user is asked for a secret before the command gives up.
    package static let tries: Int = 3

    /// Returns the terminal on which to ask for `secret`. Without one, the failure tells the user to pass `option`.
    package static func needed(for secret: String, or option: Option, status: ExitStatus = .locked) throws -> Prompt {
        guard let prompt = Prompt() else {
            throw Failure(
                status, "\(secret) is needed, and there is no terminal on which to ask for it",
                hint: "Put it in a file, and pass \(option.spelling) PATH.")
        }
        return prompt
    }

    /// Asks for a new secret twice, since a typo in it could never be undone.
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
