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
        try context.passphrases.checkOptions(against: context.session().store())
        let paths: [String] = arguments.values(.files)
        let reader = ImportReader(context: context)
        if arguments.has(.fromGnuPG), paths.count > 1 { throw arguments.error(.unexpectedOperand(paths[1])) }
        let keys = try arguments.has(.fromGnuPG) ? reader.keysFromGnuPG(home: paths.first) : reader.keys(in: paths)
        let report: ImportReport = try context.keyring().importKeys(keys, unlock: context.passwords.unlock)
        report.printSummary()
        if arguments.has(.json) { try Console.output.json(report.json) }
    }
}

/// Collects the keys to import from files, links or a GnuPG home.
private struct ImportReader {
    let context: Context

    /// Each of `operands` is a link, or a file that holds a link or keys. With none, it reads standard input.
    func keys(in operands: [String]) throws -> KeyFile {
        var keys = KeyFile()
        for operand in operands.isEmpty ? ["-"] : operands {
            switch try LinkOrData(operand, context.files) {
            case .data(let reader): try namingFile(operand) { try keys.read(reader) }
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

    /// Returns every public and secret key of a GnuPG home. Each password is asked for once, and serves both programs.
    func keysFromGnuPG(home: String?) throws -> KeyFile {
        let gnupg = try GnuPGHome(folder: home)
        let certificates: KeyFile = try gnupg.certificates()
        var keys: KeyFile =
            try gnupg.oldSecretKeyring.map(oldSecretKeys)
            ?? gnupg.forExport { try secretKeys(of: certificates, in: $0) }
        keys.append(certificates)
        return keys
    }

    private func secretKeys(of certificates: KeyFile, in gnupg: GnuPGHome) throws -> KeyFile {
        var keys = KeyFile()
        for fingerprint in try gnupg.secretKeys() {
            // A key that cannot be read is reported when its certificate is skipped.
            guard let certificate = try certificates.verified(holding: .fingerprint(fingerprint)).first else {
                continue
            }
            let exported: Block =
                try gnupg.secretKey(fingerprint, password: SecretBytes([UInt8]()))
                ?? context.passwords.open(certificate) { try gnupg.secretKey(fingerprint, password: $0) }
            // A key that is wholly on a card exports as nothing.
            if !exported.isEmpty { try keys.read(InputReader(MemorySource(exported))) }
        }
        return keys
    }

    /// Reads `secring.gpg`, which is empty if GnuPG had no secret key.
    private func oldSecretKeys(_ path: Path) throws -> KeyFile {
        do {
            return try KeyFile(reading: context.files.reader(path.text))
        } catch InputError.empty {
            return KeyFile()
        }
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
            self = .data(InputReader(reporting: source))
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

/// Reads keys out of a GnuPG home by running the user's `gpg`, with the options that keep it from writing there.
struct GnuPGHome {
    enum Problem: Error, CustomStringConvertible {
        case noKeys(Path)
        /// gpg has failed with this message.
        case failed(String)

        var description: String {
            switch self {
            case .noKeys(let home): "GnuPG has no keys in \(home)"
            case .failed(let reason): "gpg failed: \(reason)"
            }
        }
    }

    /// The secret keys of GnuPG before 2.1, unless gpg has converted them. Asking it for secrets would make it do so.
    let oldSecretKeyring: Path?
    private let home: Path
    private let options: [String]

    /// Without a `folder`, the home is the one that gpg would use. A missing home throws, since gpg would create it.
    init(folder: String?) throws {
        let named: String? = try folder ?? ThisProcess.variable("GNUPGHOME")
        home = Path(try named ?? ThisProcess.variable("HOME").map { $0 + "/.gnupg" } ?? ".gnupg")
        let keyrings: [String] = ["pubring.kbx", "pubring.gpg", "public-keys.d"]
        let entries: [String] = try home.entries()
        guard entries.contains(where: keyrings.contains) else { throw Problem.noKeys(home) }
        let isOld: Bool = entries.contains("secring.gpg") && !entries.contains(".gpg-v21-migrated")
        oldSecretKeyring = isOld ? home / "secring.gpg" : nil
        options = [
            "--homedir", home.text, "--batch", "--quiet", "--disable-dirmngr", "--trust-model", "always",
            "--no-auto-check-trustdb", "--no-random-seed-file", "--lock-never",
        ]
    }

    func certificates() throws -> KeyFile {
        let exported: Block = try run(["--export"])
        guard !exported.isEmpty else { throw Problem.noKeys(home) }
        return try KeyFile(reading: InputReader(MemorySource(exported)))
    }

    /// Returns the primary keys for which GnuPG has at least one secret.
    func secretKeys() throws -> [Fingerprint] {
        let listing = String(decoding: try run(["--with-colons", "--list-secret-keys"]), as: UTF8.self)
        let records: [[Substring]] = listing.split(separator: "\n").map {
            $0.split(separator: ":", omittingEmptySubsequences: false)
        }
        // The fingerprint is the tenth field of the "fpr" record that follows each "sec" record.
        return zip(records, records.dropFirst()).filter { $0.first == "sec" && $1.first == "fpr" }
            .compactMap { $1.dropFirst(9).first.flatMap { [UInt8](hex: $0) }.flatMap(Fingerprint.init) }
    }

    /// Gives `body` a home from which secret keys can be exported. gpg's agent rewrites a key that was imported in
    /// batch mode when it first opens it, so where there is one, that home is a copy in memory.
    func forExport<Value>(_ body: (GnuPGHome) throws -> Value) throws -> Value {
        let folder = "private-keys-v1.d"
        let names: [String] = ((try? (home / folder).entries()) ?? []).filter { $0.hasSuffix(".key") }
        let files: [(name: String, contents: SecretBytes)] = names.compactMap { name in
            (try? File(path: (home / folder / name).text).readSecret(limit: 16 << 10)).map { (name, $0) }
        }
        guard files.contains(where: \.contents.awaitsConversion) else { return try body(self) }
        return try ScratchFolder.with(in: Path("/dev/shm")) { scratch in
            let certificates: Block = try run(["--no-armor", "--export"] + secretKeys().map(\.description))
            try scratch.use {
                try (scratch.path / "pubring.gpg").write(certificates)
                try (scratch.path / folder).makePrivateFolder()
                for file in files { try (scratch.path / folder / file.name).write(file.contents) }
            }
            defer { _ = try? Subprocess("gpgconf", ["--homedir", scratch.path.text, "--kill", "gpg-agent"]).finish() }
            return try body(GnuPGHome(folder: scratch.path.text))
        }
    }

    /// Returns the secret key, still under its password, or nil if `password` is wrong.
    func secretKey(_ fingerprint: Fingerprint, password: SecretBytes) throws -> Block? {
        // gpg would read only the first line, which is tried by itself.
        guard password.block.position(of: 0x0A) == nil else { return nil }
        let words: [String] = ["--pinentry-mode", "loopback", "--passphrase-fd", "0", "--export-secret-keys"]
        do {
            return try run(words + [fingerprint.description], input: password)
        } catch Problem.failed(let reason) where reason.lowercased().containsBytes(of: "passphrase") {
            return nil
        }
    }

    private func run(_ words: [String], input: SecretBytes? = nil) throws -> Block {
        let errors = try File.anonymous()
        let gpg = try Subprocess("gpg", options + words, variables: ["LC_ALL": "C"], errors: .file(errors))
        // If gpg ends without reading its input, its exit status tells why.
        if let input { try? gpg.input?.write(SecretBytes(joining: [input, [0x0A]])) }
        gpg.closeInput()
        let output = MemorySink()
        try gpg.output.map(FileSource.init)?.copy(to: output)
        guard try gpg.wait() != 0 else { return output.contents }
        try errors.rewind()
        let said: [Substring] = String(decoding: try FileSource(errors).next() ?? [], as: UTF8.self).split(
            separator: "\n")
        throw Problem.failed(String(said.first { $0.lowercased().containsBytes(of: "error") } ?? said.last ?? ""))
    }
}

extension SecretBytes {
    /// Whether this key file of gpg's agent is still in OpenPGP's format. Its lines may be folded anywhere (GnuPG's
    /// agent/keyformat.txt).
    fileprivate var awaitsConversion: Bool {
        let text = Block(self)
        return text.indices.contains { text[$0...].lazy.filter { $0 > 0x20 }.starts(with: "openpgp-native".utf8) }
    }
}
