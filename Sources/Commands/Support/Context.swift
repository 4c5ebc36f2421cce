import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

/// What one run of a command has at hand: its files, the user's secrets and the keyring.
package final class Context {
    let arguments: Arguments
    let files: Files = Files()
    let passphrases: Passphrases
    let passwords: Passwords
    /// Commands use `network()`.
    let ownNetwork: Network?
    private var opened: Keyring?

    init(_ arguments: Arguments, network: Network? = nil) {
        self.arguments = arguments
        ownNetwork = network
        passphrases = Passphrases(arguments, files)
        passwords = Passwords(arguments, files)
    }

    func home() throws -> Home {
        try arguments.value(.home, expected: "a folder") { $0.isEmpty ? nil : Home(folder: $0) } ?? .standard()
    }

    /// Opens and creates nothing yet.
    package func keyring() throws -> Keyring {
        let keyring: Keyring = try opened ?? Keyring(home: home(), keeper: passphrases)
        opened = keyring
        return keyring
    }

    /// For work that can do without a store. Nil where the environment names no place for one.
    func optionalKeyring() throws -> Keyring? {
        do {
            return try keyring()
        } catch SealingError.noHome {
            return nil
        }
    }

    /// Where the command's data goes: `--output`, or else standard output.
    func output(isPrivate: Bool) throws -> Output {
        let path: String? = try arguments.value(.output).flatMap { $0 == "-" ? nil : try Files.checked($0) }
        let output: Output = try Output(path: path, replacing: arguments.has(.force), isPrivate: isPrivate)
        files.mayRead(passphrases.path)
        try files.willWrite(output, home: try? home())
        return output
    }

    /// An output for OpenPGP data, armored unless the options or the file's name say otherwise.
    func openPGPOutput(isPrivate: Bool = false) throws -> OpenPGPOutput {
        let chosen: Option? = try arguments.exclusive(.armor, .binary)
        let isNamedBinary: Bool = [".gpg", ".pgp", ".sig"].contains {
            arguments.value(.output)?.lowercased().hasSuffix($0) ?? false
        }
        return try OpenPGPOutput(output(isPrivate: isPrivate), isArmored: chosen.map { $0 == .armor } ?? !isNamedBinary)
    }

    /// Returns if the user agrees, or has passed `--yes`. `action` completes "about to".
    package func confirm(_ action: String, warning: String? = nil) throws {
        guard !arguments.has(.yes) else { return }
        guard let prompt = Prompt() else {
            throw Failure(
                .missingArgument, "there is no terminal on which to confirm that you want to \(action)",
                hint: [warning, "Pass --yes to go ahead."].compactMap { $0 }.joined(separator: " "))
        }
        if let warning { try prompt.say(warning) }
        guard try prompt.confirm("Really \(action)?") else { throw Failure.declined }
    }

    /// For what destroys secrets: after a yes, the user must also type `word`.
    func confirmTwice(_ action: String, warning: String, byTyping word: String) throws {
        try confirm(action, warning: warning)
        guard !arguments.has(.yes) else { return }
        let answer: String? = try Prompt()?.line("Type \(word) to go ahead: ")
        guard answer?.filter({ !$0.isWhitespace }).lowercased() == word.lowercased() else { throw Failure.declined }
    }
}
