import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Terminal

/// Gets the passwords of messages and exported keys: from `--password-file`, or else from the terminal.
final class Passwords {
    private let paths: [String]
    private let files: Files
    /// The files' passwords, which are read only once, since a file may be a pipe.
    private var read: [Password]?
    private var keyPasswords: KeyPasswords?

    init(paths: [String], _ files: Files) {
        self.paths = paths
        self.files = files
    }

    /// Returns the passwords to protect something with. `subject` completes "a password for".
    func new(for subject: String, alsoAsking isAsked: Bool = false) throws -> [SecretBytes] {
        let given: [SecretBytes] = try passwordFiles().map(\.secret)
        guard !given.contains(where: \.isEmpty) else {
            throw Failure(.badData, "the password file is empty", hint: "Put a password in it.")
        }
        guard given.isEmpty || isAsked else { return given }
        let prompt: Prompt = try .needed(for: "a password for \(subject)", or: .passwordFile)
        return given + [try prompt.newSecret("Choose a password for \(subject)")]
    }

    /// Returns the one new password of a command that takes at most one password file.
    func one(for subject: String) throws -> SecretBytes { try new(for: subject)[0] }

    /// Returns what opens a message: the files' passwords, or else a prompt if the message takes a password.
    func decryptionKeys() throws -> DecryptionKeys {
        var keys = DecryptionKeys()
        keys.passwords = try passwordFiles()
        if keys.passwords.contains(where: \.secret.isEmpty) { Console.warning("the password file is empty") }
        keys.askPassword = { wrong in
            guard wrong < Prompt.tries, let prompt = Prompt() else { return nil }
            if wrong > 0 { try prompt.say("That is not the password.") }
            return try prompt.secret("Password of the message: ")
        }
        return keys
    }

    /// Opens a secret key that is being imported.
    func unlock(_ packet: SecretKeyPacket, of certificate: Certificate) throws -> SecretKey {
        try open(certificate) { try known().open(packet, with: $0) }
    }

    /// Gives `attempt` passwords for a secret key until it has a result. One that has opened a key is tried first.
    func open<Value>(_ certificate: Certificate, by attempt: (SecretBytes) throws -> Value?) throws -> Value {
        if let value = try known().first(by: attempt) { return value }
        if paths.isEmpty {
            let name: String = certificate.name
            let prompt: Prompt = try .needed(for: "the password of the secret key of \(name)", or: .passwordFile)
            for _ in 0..<Prompt.tries {
                let typed = Password(typed: try prompt.secret("Password of the secret key of \(name): "))
                if let value = try known().first(typed: typed, by: attempt) { return value }
                try prompt.say("That is not the password.")
            }
        }
        throw OpenPGPError.wrongKeyPassword(certificate.fingerprint)
    }

    private func known() throws -> KeyPasswords {
        let known: KeyPasswords = try keyPasswords ?? KeyPasswords(passwordFiles(), .system)
        keyPasswords = known
        return known
    }

    private func passwordFiles() throws -> [Password] {
        let all: [Password] = try read ?? paths.map { try Password(reading: files.open($0)) }
        read = all
        return all
    }
}
