import CommandSupport
import OpenPGP
import Platform
import Terminal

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

    /// Reads files of keys. The caller must refuse what was skipped, or name it.
    func keys(in paths: [String]) throws -> KeyFile {
        var keys = KeyFile()
        for path in paths { try namingFile(path) { try keys.read(reader(path), skippingDamagedArmor: true) } }
        return keys
    }

    /// Counts a file among the inputs, even if the work turns out not to need it.
    func mayRead(_ path: String?) {
        if let path, path != "-", let identity = FileIdentity(path: path) { inputs.insert(identity) }
    }

    /// Counts a file among the outputs, and throws if it is an input or belongs to the store.
    func willWrite(_ name: String, _ identity: FileIdentity?, storeFiles: @autoclosure () -> Set<FileIdentity>) throws {
        guard let identity else { return }
        guard !storeFiles().contains(identity) else { throw Self.inStore(name) }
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

    static func identities(in folders: [Path]) -> Set<FileIdentity> {
        let paths: [Path] = folders.flatMap { folder in ((try? folder.entries()) ?? []).map { folder / $0 } }
        return Set(paths.compactMap { FileIdentity(path: $0.text) })
    }

    static func inStore(_ name: String) -> Failure {
        Failure(.incompatibleOptions, "\(name) is a file of the store", hint: "Write somewhere else.")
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
