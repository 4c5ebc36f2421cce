import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Terminal

/// Gets the passwords of messages and exported keys: from `--password-file`, or else from the terminal.
final class Passwords {
    private let paths: [String]
    private let files: Files
    /// Read once, since a file may be a pipe.
    private var read: [SecretFile]?
    /// Those that have opened a key, the latest first.
    private var known: [SecretBytes] = []

    init(_ arguments: Arguments, _ files: Files) {
        paths = arguments.values(.passwordFile)
        self.files = files
    }

    /// The passwords to protect something with. `subject` completes "a password for".
    func new(for subject: String, alsoAsking isAsked: Bool = false) throws -> [SecretBytes] {
        let given: [SecretBytes] = try secretFiles().map(\.secret)
        guard !given.contains(where: \.isEmpty) else {
            throw Failure(.badData, "the password file is empty", hint: "Put a password in it.")
        }
        guard given.isEmpty || isAsked else { return given }
        let prompt: Prompt = try .needed(for: "a password for \(subject)", or: .passwordFile)
        return given + [try prompt.newSecret("Choose a password for \(subject)")]
    }

    /// For a command that takes one password file at most.
    func one(for subject: String) throws -> SecretBytes { try new(for: subject)[0] }

    /// A decrypter that tries the files, and otherwise asks if the message takes a password.
    func decrypter() throws -> Decrypter {
        var decrypter = Decrypter()
        if try secretFiles().contains(where: \.secret.isEmpty) { Console.warning("the password file is empty") }
        decrypter.passwords = try secretFiles().flatMap(\.readings)
        decrypter.askPassword = { wrong in
            guard wrong < Prompt.tries, let prompt = Prompt() else { return nil }
            if wrong > 0 { try prompt.say("That is not the password.") }
            return try prompt.secret("Password of the message: ")
        }
        return decrypter
    }

    /// Opens a secret key that is being imported.
    func unlock(_ packet: SecretKeyPacket, of certificate: Certificate) throws -> SecretKey {
        try open(certificate) { password in
            do {
                return try packet.unlock(with: password, .system)
            } catch OpenPGPError.wrongKeyPassword {
                return nil
            }
        }
    }

    /// Gives `attempt` passwords for a secret key until it has a result. One that has opened a key is tried first.
    func open<Value>(_ certificate: Certificate, by attempt: (SecretBytes) throws -> Value?) throws -> Value {
        func remembering(_ password: SecretBytes) throws -> Value? {
            guard let value = try attempt(password) else { return nil }
            known = [password] + known.filter { $0 != password }
            return value
        }
        for password in try known + secretFiles().flatMap(\.readings) {
            if let value = try remembering(password) { return value }
        }
        if paths.isEmpty {
            let name: String = certificate.name
            let prompt: Prompt = try .needed(for: "the password of the secret key of \(name)", or: .passwordFile)
            for _ in 0..<Prompt.tries {
                if let value = try remembering(prompt.secret("Password of the secret key of \(name): ")) {
                    return value
                }
                try prompt.say("That is not the password.")
            }
        }
        throw OpenPGPError.wrongKeyPassword(certificate.fingerprint)
    }

    private func secretFiles() throws -> [SecretFile] {
        let all: [SecretFile] = try read ?? paths.map { try SecretFile(files.open($0)) }
        read = all
        return all
    }
}
