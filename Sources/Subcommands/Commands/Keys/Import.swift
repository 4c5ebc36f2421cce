import Keyring
import OpenPGP
import Terminal

extension Command<Context> {
    static let `import`: Self = Command(
        name: "import",
        summary: "Add certificates, secret keys or revocations to the store",
        details: """
            What is already stored is merged with what comes, and nothing is lost. A bad certificate among good \
            ones is named and skipped.
            """,
        examples: [
            Example("Add a contact", "cypher import bob.asc"),
            Example("Restore your key", "cypher import ann-secret.asc"),
            Example("Bring all your keys over from GnuPG", "cypher import --from-gnupg"),
        ],
        operands: [.files],
        options: [.fromGnuPG, .passwordFiles, .json] + .setUp,
        section: Section.keys
    ) { arguments, context in
        try context.passphrases.checkOptions(against: context.keyring().session.store())
        let paths: [String] = arguments.values(.files)
        let keys: KeyFile =
            arguments.has(.fromGnuPG) ? try context.keysFromGnuPG(homes: paths) : try context.keysToImport(from: paths)
        let report: ImportReport = try context.keyring().importKeys(keys, unlock: context.passwords.unlock)
        report.tell()
        if arguments.has(.json) { try Console.output.json(report.json) }
    }
}

extension Operand {
    fileprivate static let files: Operand = .many(
        "FILE", kind: .file, help: "A file or a cypher:// link; standard input if none")
}

extension Option {
    fileprivate static let passwordFiles: Option = .value(
        Option.passwordFile.name, "PATH", kind: .file, repeats: true, help: "Try the password in PATH on locked keys")
    fileprivate static let fromGnuPG: Option = .flag(
        "from-gnupg", help: "Take the keys of your GnuPG home, or of the one named in place of FILE")
}
