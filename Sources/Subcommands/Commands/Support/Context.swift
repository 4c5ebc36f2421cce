import CommandSupport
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
    /// Only `cypher-net` lends a network. Commands use `network`.
    let lentNetwork: (any Network)?
    private var opened: Keyring?
    private var hasMissedRevocations: Bool = false

    init(_ arguments: Arguments, network: (any Network)? = nil) throws {
        self.arguments = arguments
        lentNetwork = network
        passphrases = try Passphrases(arguments, files)
        passwords = Passwords(arguments, files)
    }

    func home() throws -> Home {
        try arguments.value(.home, expected: "a folder") { $0.isEmpty ? nil : Home(folder: $0) } ?? .standard()
    }

    /// Opens and creates nothing yet.
    package func keyring() throws -> Keyring {
        let keyring: Keyring =
            try opened
            ?? Keyring(StoreSession(home: home(), passphrases: passphrases)) {
                Console.warning(
                    "a damaged part of the store may hold a revocation, which does not count. Run 'cypher store check'."
                )
            }
        opened = keyring
        return keyring
    }

    /// For work that can do without a store. Nil where the environment names no place for one.
    func optionalKeyring() throws -> Keyring? {
        do {
            return try keyring()
        } catch SealingError.noHome {
            return nil
        } catch let error as SystemError where error.isNotUTF8 {
            Console.warning("no store is used: \(error)")
            return nil
        }
    }

    /// The stored key to show or to handle. An encryption subkey finds the certificate that lists it.
    func listedKey(_ query: String) throws -> StoredKey {
        let key: StoredKey = try keyring().key(orEncryptionSubkey: query)
        key.noteIfOnlyListing(query)
        return key
    }

    /// The same for handing the certificate on. A key that can sign may be someone's primary key, and another
    /// certificate must never be written in its place.
    func keyToExport(_ query: String) throws -> StoredKey {
        let holder: StoredKey = try keyring().key(orEncryptionSubkey: query)
        let named: [PublicKey] = holder.certificate.keys.filter {
            KeyHandle(parsing: query)?.matches($0.fingerprint) ?? false
        }
        guard named.contains(where: \.algorithm.canSign) else {
            holder.noteIfOnlyListing(query)
            return holder
        }
        let voiding: Revocation? = try KnownRevocations().hardRevocation(
            ofSubkey: query, of: holder.certificate, store: keyring())
        guard voiding == nil, holder.isNamed(by: query) else { throw KeyringError.onlyListed(query, by: [holder]) }
        return holder
    }

    /// The keyring, if there is a store and it can be read without a prompt.
    func keyringWithoutPrompt() throws -> Keyring? {
        guard let keyring = try optionalKeyring(), let store = try keyring.session.store() else { return nil }
        return !store.isPrivacyLocked || passphrases.isAtHand(for: store, asking: false) ? keyring : nil
    }

    /// Where the command's data goes: `--output`, or else standard output.
    func output(isPrivate: Bool) throws -> Output {
        let path: String? = arguments.value(.output).flatMap { $0 == "-" ? nil : $0 }
        let output = try Output(path: path, replacing: arguments.has(.force), isPrivate: isPrivate)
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
        if let warning { try prompt.say(DisplayText(warning)) }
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

extension Context: CertificateStore {
    /// Reads the store for a key that came in a file, which must work without one. Returns nil if there is no store, or
    /// if it cannot be read without a prompt. The user is told of that once.
    package func readCertificates<Value>(_ body: (any StoredCertificates) throws -> Value) -> Value? {
        do {
            if let keyring = try keyringWithoutPrompt() { return try keyring.readCertificates(body) }
            guard !hasMissedRevocations, try optionalKeyring()?.session.store() != nil else { return nil }
            Console.note("the store is under the privacy lock, so the revocations in it were not looked up")
        } catch {
            guard !hasMissedRevocations else { return nil }
            Console.warning("the revocations in the store were not looked up: \(Failure(error).cause)")
        }
        hasMissedRevocations = true
        return nil
    }
}
