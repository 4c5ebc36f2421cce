import Keyring
import OpenPGP
import Platform
import Sealing
import Terminal

extension Command<Context> {
    static let completions: Self = Command(
        name: "completions",
        summary: "Print the script that makes a shell complete commands and keys",
        details: "'make install' and the Debian package put these scripts where the shells look for them.",
        examples: [
            Example("Try it in this bash", "source <(cypher completions bash)"),
            Example("Keep it for fish", "cypher completions fish > ~/.config/fish/completions/cypher.fish"),
        ],
        operands: [.shell],
        section: Section.learning
    ) { arguments, _ in
        let shell: Shell = try arguments.required(.shell, expected: "a shell", as: Shell.init)
        try Console.output.line(shell.script(for: Cypher.root.name))
    }

    static let complete: Self = Command(
        name: Shell.request, summary: "Answer a completion script", operands: [.line], isHidden: true
    ) { arguments, _ in
        let completion: Completion = Cypher.root.complete(try arguments.required(.line)) { typed, options in
            (try? storedKeys(in: options[Option.home.name]))?.flatMap { $0.candidates(typed: typed) } ?? []
        }
        try Console.output.lines(completion.lines)
    }

    /// Pressing Tab must never ask for the passphrase, so under the privacy lock it offers no keys.
    private static func storedKeys(in folder: String?) throws -> [StoredKey] {
        let expanded: String? = try folder.map {
            try $0.hasPrefix("~/") ? (ThisProcess.variable("HOME") ?? "~") + $0.dropFirst() : $0
        }
        return try Keyring(
            StoreSession(home: expanded.map(Home.init(folder:)) ?? .standard(), passphrases: FixedPassphrase())
        ).allKeys()
    }
}

extension StoredKey {
    /// Its addresses, and its fingerprint where that has been begun or is all there is. Anyone can write a user ID,
    /// so an address is offered only if no shell would make more of it than a word.
    fileprivate func candidates(typed: String) -> [Completion.Candidate] {
        let addresses: [String] = certificate.addresses.filter { address in
            address.first != "-"
                && address.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "@._+-".contains($0)) }
        }
        let byFingerprint: [String] = addresses.isEmpty || !typed.isEmpty ? [fingerprint.description] : []
        return (addresses + byFingerprint).map { Completion.Candidate($0, name) }
    }
}

extension Operand {
    fileprivate static let shell: Operand = .required("SHELL", kind: .cases(of: Shell.self), help: "Your shell")
    fileprivate static let line: Operand = .required("LINE", help: "The command line up to the cursor")
}
