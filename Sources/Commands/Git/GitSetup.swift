import Keyring
import Platform
import Terminal

extension Command<Context> {
    static let git: Self = Command(
        name: "git",
        summary: "Sign commits and tags with cypher",
        examples: gitSetup.examples,
        subcommands: [.gitSetup],
        section: Section.programs
    )

    private static let gitSetup: Self = Command(
        name: "setup",
        summary: "Make git sign and verify through cypher",
        details: """
            Points gpg.program at cypher-gpg, in this repository or for all of yours. git then signs with the key \
            that has your git address, unless user.signingkey or --key names another.
            """,
        examples: [Example("Set this repository up, and sign a commit", "cypher git setup\ngit commit -S")],
        options: [.global, .gitKey]
    ) { arguments, context in
        let program: Path = Path(ThisProcess.executablePath ?? "cypher").parent / "cypher-gpg"
        guard try program.exists() else {
            throw Failure(.missingInput, "\(program) is missing", hint: "Make it a link to cypher, or install again.")
        }
        let key: StoredKey? = try arguments.value(.gitKey).map { try context.keyring().ownKey($0) }
        let settings: [(name: String, value: String)] =
            [("gpg.program", program.text), ("gpg.format", "openpgp")]
            + (key.map { [("user.signingkey", $0.fingerprint.description)] } ?? [])
        for (name, value) in settings {
            let words: [String] = ["config", arguments.has(.global) ? "--global" : "--local", name, value]
            guard try Subprocess("git", words, input: .nothing, errors: .nothing).finish().status == 0 else {
                throw Failure(
                    .other, "git cannot set \(name) here", hint: "Run this in a repository, or pass --global.")
            }
            Console.error.note("Set \(name) to \(value.escapedForDisplay).")
        }
        if arguments.has(.home) { Console.note("git passes no --home: set CYPHER_HOME for it") }
        Console.nextSteps([("Sign one commit:", "git commit -S"), ("Sign them all:", "git config commit.gpgsign true")])
    }
}

extension Option {
    fileprivate static let global: Option = .flag("global", help: "Set up all of your repositories")
    fileprivate static let gitKey: Option = .value("key", short: "k", "KEY", kind: .key, help: "Sign with this key")
}
