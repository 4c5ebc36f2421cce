import CommandSupport
import Platform
import Terminal

extension Command<Context> {
    /// `make install` runs it.
    static let manual: Self = Command(
        name: "manual", summary: "Write the manual pages into a folder", operands: [.folder], isHidden: true
    ) { arguments, _ in
        let folder = Path(try arguments.required(.folder))
        let version: String = "cypher \(cypherVersion)"
        let root: Route<Context> = try Cypher.root.route()
        var main = ManualPage(root, version: version)
        main.add("ENVIRONMENT", list: environment)
        main.add("FILES", list: files)
        main.add("EXIT STATUS", list: [("0", "Success")] + ExitStatus.allCases.map { ("\($0.rawValue)", $0.meaning) })
        for page in [main] + (root.children + [try Self.gpg.route()]).map({ ManualPage($0, version: version) }) {
            try (folder / "\(page.name).1").write(Array(page.text.utf8), permissions: 0o644)
        }
    }

    private static let environment: [ManualPage.Entry] = [
        ("CYPHER_HOME", "A folder for the store and the device secret, as with --home"),
        ("CYPHER_PASSPHRASE_FILE", "A file with the store's passphrase, as with --passphrase-file"),
        ("CYPHER_TPM_TCTI", "How to reach the TPM, if not through /dev/tpmrm0"),
        ("CYPHER_HTTP_TIMEOUT", "How long a request to a server may take, such as 30s"),
        ("TMPDIR", "Where long plaintext waits, encrypted, until it is authenticated; else /var/tmp"),
        ("NO_COLOR", "Turns colour off"),
    ]

    private static let files: [ManualPage.Entry] = [
        ("~/.local/share/cypher/", "The store; under XDG_DATA_HOME if that is set"),
        ("~/.local/state/cypher/", "The device secret, which the store needs; under XDG_STATE_HOME if that is set"),
    ]
}

extension Operand {
    fileprivate static let folder: Operand = .required("DIR", kind: .folder, help: "A folder that exists")
}
