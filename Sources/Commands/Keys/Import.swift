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
        ],
        operands: [.files],
        options: [.passwordFile, .json] + .setUp,
        section: Section.keys
    ) { arguments, context in
        try context.passphrases.checkOptions(against: context.keyring().store())
        let paths: [String] = arguments.values(.files)
        let keys: KeyFile = try context.files.keys(in: paths.isEmpty ? ["-"] : paths)
        let report: ImportReport = try context.keyring().importKeys(keys, unlock: context.passwords.unlock)
        report.tell()
        if arguments.has(.json) { try Console.output.line(report.json.text) }
    }
}

extension Operand {
    fileprivate static let files: Operand = .many("FILE", kind: .file, help: "What to import; standard input if none")
}
