import CommandSupport
import Platform
import Terminal

/// The files that belong to one argument of `--each`.
struct FileNames: Sendable {
    static let messageSuffixes: [String] = [".gpg", ".pgp", ".asc"]
    static let signatureSuffixes: [String] = [".sig", ".asc", ".sign"]

    let input: String
    var output: String?
    /// The detached signature over the input.
    var signature: String?
}

/// Checks all the names of a batch before any file is written, so that no outcome depends on which file is faster.
struct BatchPlanner {
    /// A name in a folder, however the path to that folder is spelled. It is compared as bytes, as the kernel does.
    private struct Place: Hashable {
        let folder: String
        let name: [UInt8]

        init(_ path: String) {
            let parent: Path = Path(path).parent
            folder = parent.inodeLabel ?? parent.text
            name = path.utf8.reversed().prefix { $0 != UInt8(ascii: "/") }.reversed()
        }
    }

    private let operation: MessageOperation
    private let context: Context
    private let storeFolders: [String]
    private let storeFiles: Set<FileIdentity>
    /// The input from which each output is made.
    private var inputByOutput: [Place: String] = [:]

    init(_ operation: MessageOperation, _ context: Context) {
        self.operation = operation
        self.context = context
        let folders: [Path] = context.storeFolders
        storeFolders = folders.compactMap(\.inodeLabel)
        storeFiles = Files.identities(in: folders)
    }

    /// Returns the entries in the order of the arguments. A file that is named twice has one.
    mutating func entries(names: (String) throws -> FileNames) throws -> [Batch.Entry] {
        let arguments: Arguments = context.arguments
        let paths: [String] = arguments.values(.inputs)
        guard !arguments.has(.output) else {
            throw Failure(
                .incompatibleOptions, "--each and --output cannot be used together",
                hint: "With --each, every output is named after its input. Leave one of them out.")
        }
        guard !paths.isEmpty else { throw arguments.error(.missingArgument("the files for --each")) }
        guard !paths.contains("-") else {
            throw Failure(
                .incompatibleOptions, "--each does not read standard input", hint: "Name files, or leave --each out.")
        }
        for option in operation.options where option.value?.kind == .file {
            arguments.values(option).forEach(context.files.mayRead)
        }
        context.files.mayRead(context.passphrases.path)

        var seen: Set<[Place?]> = []
        var entries: [Batch.Entry] = []
        for path in paths {
            let entry: Batch.Entry = entry(for: path, names: names)
            let places: [Place?] = [Place(entry.names.input), entry.names.signature.map(Place.init)]
            if entry.failure != nil || seen.insert(places).inserted { entries.append(entry) }
        }
        for index in entries.indices where entries[index].failure == nil {
            do {
                entries[index].replaces = try claimOutput(of: entries[index].names)
            } catch {
                (entries[index].failure, entries[index].size) = (Failure(error), 0)
            }
        }
        return entries
    }

    private func entry(for path: String, names: (String) throws -> FileNames) -> Batch.Entry {
        var entry = Batch.Entry(names: FileNames(input: path))
        do {
            try context.arguments.checkEncoding(of: path, for: .inputs)
            entry.size = try measure(path)
            entry.names = try names(path)
            if let signature = entry.names.signature {
                _ = try measure(signature)
                entry.size = try measure(entry.names.input)
            }
        } catch {
            (entry.failure, entry.size) = (Failure(error), 0)
        }
        return entry
    }

    /// Counts a file among the inputs, and returns its size. A FIFO or a device might never end, so it is refused.
    private func measure(_ path: String) throws -> Int {
        context.files.mayRead(path)
        switch try FileKind(at: path) {
        case .regular(let size): return size
        case .folder: throw operation.refusal(ofFolder: path, context.arguments)
        case .other: throw Failure(.other, "\(path) is not a regular file", hint: "Give it alone, without --each.")
        }
    }

    /// Reserves the output's name, and returns whether a file is to be replaced there.
    private mutating func claimOutput(of names: FileNames) throws -> Bool {
        guard let output = names.output else { return false }
        let place = Place(output)
        guard !storeFolders.contains(place.folder) else { throw Files.inStore(output) }
        if let earlier = inputByOutput[place] {
            throw Failure(
                .incompatibleOptions, "\(output) is already the output for \(earlier)",
                hint: "Give one of them alone, and name its output with -o FILE.")
        }
        inputByOutput[place] = names.input
        guard let kind = try? FileKind(at: output, followingLinks: false) else { return false }
        // The user has not typed this name, so a link or a device there must not lead the data elsewhere.
        guard case .regular = kind else {
            throw Failure(
                .outputExists, "\(output) exists, and is not a regular file",
                hint: "--each replaces only regular files. Move it away.")
        }
        try context.files.willWrite(output, FileIdentity(path: output), storeFiles: storeFiles)
        guard context.arguments.has(.force) else {
            throw Failure(.outputExists, "\(output) exists", hint: "Pass --force to replace it.")
        }
        return true
    }
}
