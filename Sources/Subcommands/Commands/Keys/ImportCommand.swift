import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let `import`: Self = Command(
        name: "import",
        summary: "Add certificates, secret keys or revocations to the store",
        details: """
            What is already stored is merged with what comes, and nothing is lost. A bad certificate or a \
            damaged block among good ones is named and skipped. A saved mail gives the keys in its text, its \
            attachments and its Autocrypt headers.

            --from-gnupg also brings your cards, your default key, an encrypt-to of your own key, and whom you have certified. \
            A secret whose password you do not give stays behind: all else is imported, and the exit status is 67.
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
        try context.passphrases.checkOptions(against: context.session().store())
        try context.prepareToCheckContacts()
        let paths: [String] = arguments.values(.files)
        if arguments.has(.fromGnuPG) {
            guard paths.count <= 1 else { throw arguments.error(.unexpectedOperand(paths[1])) }
            return try GnuPGImport(from: GnuPGHome(folder: paths.first), context).run()
        }
        let keys: KeyFile = try ImportReader(context: context).keys(in: paths)
        let report: ImportReport = try context.keyring().importKeys(keys, unlock: context.passwords.unlock)
        report.printSummary()
        let links: [LinkOutcome] = try context.keyring().linkStubs(in: keys)
        links.printSummary()
        keys.warnOfStubs(besides: links)
        if arguments.has(.json) { try Console.output.json(report.json) }
    }
}

/// Collects the keys to import from files and links.
private struct ImportReader {
    let context: Context

    /// Each of `operands` is a link, or a file that holds a link or keys. With none, it reads standard input.
    func keys(in operands: [String]) throws -> KeyFile {
        var keys = KeyFile()
        for operand in operands.isEmpty ? ["-"] : operands {
            switch try LinkOrData(operand, context.files) {
            case .data(let reader): try namingFile(operand) { try keys.read(reader, skippingDamagedArmor: true) }
            case .link(let link): keys.append(try confirmedKeys(in: link))
            }
        }
        return keys
    }

    /// Nobody can read a link, so the user sees what it holds before they confirm.
    private func confirmedKeys(in link: String) throws -> KeyFile {
        let keys = try ImportLink.keys(in: link)
        guard !keys.certificates.isEmpty else {
            try context.confirm("import the revocations in this link")
            return keys
        }
        for certificate in try keys.wholeCertificates() {
            let names = certificate.userIDs.map { DisplayText($0.text) }
            try? Console.error.lines(names + ["  \(certificate.fingerprint.grouped)"])
        }
        try context.confirm("import this key")
        return keys
    }
}

/// An operand that is a `cypher://` link, or names a file that holds either such a link or OpenPGP data.
enum LinkOrData {
    case link(String)
    case data(InputReader)

    init(_ operand: String, _ files: Files) throws {
        if Self.isLink(operand.utf8) {
            self = .link(operand)
            return
        }
        let source = BufferedSource(try files.source(operand))
        if Self.isLink(try source.peek(32)) {
            guard let link = try source.collect(limit: ImportLink.limit) else { throw ImportLink.Problem.damaged }
            self = .link(String(decoding: link, as: UTF8.self))
        } else {
            self = .data(InputReader(source, Remarks(), .system))
        }
    }

    /// Returns whether the text starts with the scheme, in either case and after any white space.
    private static func isLink(_ start: some Sequence<UInt8>) -> Bool {
        start.drop { $0 <= 0x20 }.starts(with: ImportLink.scheme.utf8) { $0 | 0x20 == $1 }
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
