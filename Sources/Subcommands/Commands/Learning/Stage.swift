import CommandSupport
import Keyring
import OpenPGP
import Platform
import Sealing
import Terminal

/// Where the tutorial plays: it shows a command, and runs it as one of the cast, who each have a home in the folder.
struct Stage {
    private let folder: ScratchFolder
    private let prompt: Prompt?
    private let style: Style = Console.output.style

    /// With a `prompt`, each command waits for Enter.
    init(in folder: ScratchFolder, prompt: Prompt?) throws {
        self.folder = folder
        self.prompt = prompt
        try ThisProcess.changeFolder(to: folder.path)
    }

    var waits: Bool { prompt != nil }

    func heading(_ text: DisplayText) throws { try Console.output.lines(["", style.bold(text)]) }

    func say(_ text: DisplayText) throws {
        try Console.output.lines([""] + text.wrapped(to: min(Console.output.width, 80)))
    }

    func write(_ text: String, to name: String, as person: String) throws {
        try Console.output.lines(["", shown("echo \"\(text)\" > \(name)", as: person)])
        try folder.use { try Path(name).write(Array((text + "\n").utf8)) }
    }

    func run(as person: String, _ line: String, failingWith failure: ExitStatus? = nil) throws {
        let command: DisplayText = shown("cypher \(line)", as: person)
        try Console.output.line()
        if let prompt { _ = try prompt.line(command + style.dim(" ⏎")) } else { try Console.output.line(command) }
        let program: String = try ThisProcess.executablePath()
        let status: Int32 = try folder.use {
            try Subprocess(
                program, line.shellWords, variables: ["CYPHER_HOME": person, "CYPHER_PASSPHRASE_FILE": nil],
                input: .nothing, output: .inherited, errors: .file(.standardOutput)
            ).wait()
        }
        guard status == failure?.rawValue ?? 0 else {
            throw Failure(.other, "that step ended with status \(status)", hint: "'cypher selftest' may say why.")
        }
    }

    func fingerprint(of person: String) throws -> String {
        try folder.use {
            try Keyring(StoreSession(home: Home(folder: person), passphrases: FixedPassphrase())).key(person)
                .fingerprint.description
        }
    }

    private func shown(_ command: DisplayText, as person: String) -> DisplayText {
        style.green("\(person)$") + " " + style.cyan(command)
    }
}
