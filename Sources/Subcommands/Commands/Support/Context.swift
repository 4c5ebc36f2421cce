import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

/// What one run of a command works with: its files, the user's secrets, the store and the terminal.
package final class Context {
    let arguments: Arguments
    let files: Files = Files()
    let passphrases: Passphrases
    let passwords: Passwords
    private let lentNetwork: (any Network)?
    private var openedKeyring: Keyring?
    private var hasMissedRevocations: Bool = false

    init(_ invocation: Invocation<Context>, network: (any Network)?) throws {
        arguments = invocation.arguments
        lentNetwork = network
        passphrases = try Passphrases(arguments, declared: invocation.route.command.options, files)
        passwords = Passwords(paths: arguments.values(.passwordFile), files)
    }

    /// The network, which is there for every command that is declared with `needsNetwork`.
    var network: any Network {
        get throws {
            guard let lentNetwork else { throw Failure(.other, "this command is not declared to need the network") }
            return lentNetwork
        }
    }

    func home() throws -> Home {
        try arguments.value(.home, expected: "a folder") { $0.isEmpty ? nil : Home(folder: $0) } ?? .standard()
    }

    /// Returns the command's one session with the store. Nothing is opened or created until the session is used.
    func session() throws -> StoreSession { try keyring().session }

    /// Returns the keys and contacts in the session's store.
    func keyring() throws -> Keyring {
        if let openedKeyring { return openedKeyring }
        let keyring = Keyring(StoreSession(home: try home(), passphrases: passphrases)) {
            Console.warning(
                "a damaged part of the store may hold a revocation, which does not count. Run 'cypher store check'.")
        }
        openedKeyring = keyring
        return keyring
    }

    /// Returns the keyring for work that can do without one, or nil if the environment names no place for a store.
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

    /// Opens the output for the command's data, which is `--output` or else standard output.
    func output(isPrivate: Bool) throws -> Output {
        let output = try Output(path: outputPath, replacing: arguments.has(.force), isPrivate: isPrivate)
        try willWrite(output.name, output.identity)
        return output
    }

    /// Opens the same output for the data of a message that is decrypted or verified.
    func plaintextOutput() throws -> CheckedOutput {
        try CheckedOutput(path: outputPath, replacing: arguments.has(.force), check: willWrite)
    }

    private var outputPath: String? { arguments.value(.output).flatMap { $0 == "-" ? nil : $0 } }

    private func willWrite(_ name: String, _ identity: FileIdentity?) throws {
        files.mayRead(passphrases.path)
        try files.willWrite(name, identity, home: try? home())
    }

    /// Opens an output for OpenPGP data, which is armored unless the options or the file's name say otherwise.
    func openPGPOutput(isPrivate: Bool = false) throws -> OpenPGPOutput {
        let chosen = try arguments.exclusive(.armor, .binary)
        let name = arguments.value(.output)?.lowercased() ?? ""
        let isNamedBinary = [".gpg", ".pgp", ".sig"].contains(where: name.hasSuffix)
        let isArmored = chosen == .armor || (chosen == nil && !isNamedBinary)
        return try OpenPGPOutput(output(isPrivate: isPrivate), isArmored: isArmored)
    }

    /// Throws unless the user agrees or has passed `--yes`. `action` completes "you want to".
    func confirm(_ action: String, warning: String? = nil) throws {
        guard !arguments.has(.yes) else { return }
        guard let prompt = Prompt() else {
            throw Failure(
                .missingArgument, "there is no terminal on which to confirm that you want to \(action)",
                hint: [warning, "Pass --yes to go ahead."].compactMap { $0 }.joined(separator: " "))
        }
        if let warning { try prompt.say(DisplayText(warning)) }
        guard try prompt.confirm("Really \(action)?") else { throw Failure.declined }
    }

    /// Confirms an action that destroys secrets. After saying yes, the user must also type `word`.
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
            guard let keyring = try optionalKeyring(), let store = try session().store() else { return nil }
            if passphrases.canReadWithoutPrompt(store) { return try keyring.readCertificates(body) }
            guard !hasMissedRevocations else { return nil }
            Console.note("the store is under the privacy lock, so the revocations in it were not looked up")
        } catch {
            guard !hasMissedRevocations else { return nil }
            Console.warning("the revocations in the store were not looked up: \(Failure(error).cause)")
        }
        hasMissedRevocations = true
        return nil
    }
}

/// What `cypher-net` lends to a command, and `cypher` lacks.
///
/// Both programs know every command. One that is declared with `needsNetwork` runs in `cypher-net`, where it finds
/// this in `Context.network`.
package protocol Network {
    var http: any HTTPClient { get }

    /// Serves a key log until a signal or a failure ends the process.
    func runLogServer(in folder: Path, on address: HostAndPort, connections: Int, idleSeconds: Int) throws
    /// Serves a relay until a signal or a failure ends the process. With `torControl`, it is an onion service.
    func runRelay(on address: HostAndPort, torControl: HostAndPort?) throws
    /// Returns when the chat is over. The lines that both sides agree to keep go into `archive`.
    func runChat(_ settings: TalkSettings, archive: ChatArchive) throws
    /// Returns when the user has left the room, or its host has closed it.
    func runRoom(_ settings: TalkSettings) throws
}

/// Opens a command's inputs, and makes sure that none of them is also its output.
final class Files {
    private var inputs: Set<FileIdentity> = []
    private var outputs: Set<FileIdentity> = []
    private var hasStandardInput: Bool = true

    /// Opens an input. Nil and `-` mean standard input, which can be opened only once.
    func open(_ path: String?) throws -> File {
        let file: File = try path.flatMap { $0 == "-" ? nil : try File(path: $0) } ?? takeStandardInput()
        guard let identity = file.identity else { return file }
        guard !outputs.contains(identity) else { throw Self.overlap(file.name) }
        inputs.insert(identity)
        return file
    }

    /// Opens the command's data. Long work on it shows progress under `label` until `stop` is called.
    func data(_ path: String?, label: DisplayText) throws -> Progress {
        Progress(try source(path), label: label)
    }

    /// Opens a file of OpenPGP data, and repairs what damage it took on the way.
    func reader(_ path: String?) throws -> InputReader { InputReader(reporting: try source(path)) }

    func keys(in paths: [String]) throws -> KeyFile {
        var keys = KeyFile()
        for path in paths { try namingFile(path) { try keys.read(reader(path)) } }
        return keys
    }

    /// Counts a file among the inputs, even if the work turns out not to need it.
    func mayRead(_ path: String?) {
        if let path, path != "-", let identity = FileIdentity(path: path) { inputs.insert(identity) }
    }

    func willWrite(_ name: String, _ identity: FileIdentity?, home: Home?) throws {
        guard let identity else { return }
        let stored: [Path] = (home.map { [$0.storeFolder, $0.deviceFolder] } ?? []).flatMap { folder in
            ((try? folder.entries()) ?? []).map { folder / $0 }
        }
        guard !stored.contains(where: { FileIdentity(path: $0.text) == identity }) else {
            throw Failure(.incompatibleOptions, "\(name) is a file of the store", hint: "Write somewhere else.")
        }
        guard !inputs.contains(identity) else { throw Self.overlap(name) }
        outputs.insert(identity)
    }

    func source(_ path: String?) throws -> FileSource {
        let file: File = try open(path)
        if file.isTerminal { Console.error.note("Type or paste the input, then press Ctrl-D on an empty line.") }
        return try FileSource(file)
    }

    private func takeStandardInput() throws -> File {
        guard hasStandardInput else {
            throw Failure(
                .incompatibleOptions, "standard input is wanted for two things", hint: "Give one of them as a file.")
        }
        hasStandardInput = false
        return .standardInput
    }

    private static func overlap(_ name: String) -> Failure {
        Failure(.incompatibleOptions, "\(name) is both an input and the output", hint: "Write to another file.")
    }
}

/// Runs `body`, and puts the file's name in front of any error in its data.
func namingFile<Value>(_ path: String, _ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch let error where path != "-" && !(error is SystemError) {
        var failure = Failure(error)
        failure.cause = "\(path): \(failure.cause)"
        throw failure
    }
}
