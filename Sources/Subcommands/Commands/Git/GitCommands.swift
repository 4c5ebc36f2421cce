import CommandSupport
import GnuPG
import Keyring
import OpenPGP
import Platform
import Primitives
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

            Where git has no terminal, as under an editor, pinentry asks for the passphrase. After \
            'cypher config set remember 10m', a rebase asks only once.
            """,
        examples: [Example("Set this repository up, and sign a commit", "cypher git setup\ngit commit -S")],
        options: [.global, .gitKey]
    ) { arguments, context in
        let program = Path(try ThisProcess.executablePath()).parent / "cypher-gpg"
        guard try program.exists() else {
            throw Failure(.missingInput, "\(program) is missing", hint: "Make it a link to cypher, or install again.")
        }
        let key: NamedKey? = try arguments.value(.gitKey).map { try NamedKey($0, foundBy: context.keyring().ownKey) }
        let signingKey: String? = key.map { $0.only?.first.map { "\($0.fingerprint)!" } ?? "\($0.key.fingerprint)" }
        let settings: [(name: String, value: String)] =
            [("gpg.program", program.text), ("gpg.format", "openpgp")]
            + (signingKey.map { [("user.signingkey", $0)] } ?? [])
        for (name, value) in settings {
            try setInGit(name, to: value, globally: arguments.has(.global))
            Console.error.note("Set \(name) to \(value).")
        }
        if arguments.has(.home) { Console.note("git passes no --home: set CYPHER_HOME for it") }
        let always: DisplayText = "git config \(arguments.has(.global) ? "--global " : "")commit.gpgsign true"
        let asksEachTime: Bool = (try? context.session().store()).map(Remember.isWorthSuggesting) ?? false
        Console.nextSteps(
            [("Sign one commit:", "git commit -S"), ("Sign them all:", always)]
                + (asksEachTime ? [("Type the passphrase less often:", "cypher config set remember 10m")] : []))
    }

    static let gpg: Self = Command(
        name: "gpg",
        summary: "Let other programs use cypher in gpg's place",
        examples: gpgPath.examples,
        subcommands: [.gpgPath],
        section: Section.programs
    )

    private static let gpgPath: Self = Command(
        name: "path",
        summary: "Print the folder in which cypher is called gpg, gpg2, gpgv and gpgconf",
        details: """
            With that folder first on the PATH, pass, mail clients and the other programs that run gpg use your store. \
            The system's gpg stays where it is.
            """,
        examples: [
            Example("See the folder", "cypher gpg path"),
            Example("Put cypher in gpg's place, in this shell", "PATH=$(cypher gpg path):$PATH"),
        ]
    ) { _, _ in
        try Console.output.line("\(GnuPG.folder())")
    }
}

private func setInGit(_ name: String, to value: String, globally: Bool) throws {
    let words: [String] = ["config", globally ? "--global" : "--local", "--replace-all", name, value]
    let git = try Subprocess("git", words, input: .nothing, output: .nothing, errors: .pipe)
    let said: Block = try git.errors.map(FileSource.init)?.next() ?? []
    guard try git.wait() != 0 else { return }
    throw Failure(
        .other, "git cannot set \(name): " + String(decoding: said.prefix { $0 != 0x0A }, as: UTF8.self),
        hint: globally ? "See 'git config --global --list'." : "Run this in a repository, or pass --global.")
}

extension Option {
    fileprivate static let global: Option = .flag("global", help: "Set up all of your repositories")
    fileprivate static let gitKey: Option = .value("key", short: "k", "KEY", kind: .key, help: "Sign with this key")
}
