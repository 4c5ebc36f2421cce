import CommandSupport
import Terminal

/// A gpg option, and what does its job here. docs/gpg.md has the same table for reading.
struct GnuPGEquivalent {
    let options: [String]
    let command: String

    private init(_ options: String, _ command: String) {
        self.options = options.split(separator: " ").map(String.init)
        self.command = command
    }

    /// The options that gpg takes as commands. Where a line has several, as `-se` has, the first row that fits wins.
    static let commands: [GnuPGEquivalent] = [
        GnuPGEquivalent("--gen-key --generate-key --full-gen-key --full-generate-key", "keygen USERID"),
        GnuPGEquivalent("--quick-gen-key --quick-generate-key", "keygen USERID"),
        GnuPGEquivalent("--list-key --list-keys --list-public-keys --list-secret-keys -k -K", "list"),
        GnuPGEquivalent("--fingerprint --list-sigs --list-signatures --check-sigs --check-signatures", "show KEY"),
        GnuPGEquivalent("--encrypt -e", "encrypt -r KEY FILE"),
        GnuPGEquivalent("--symmetric -c", "encrypt --ask-password FILE"),
        GnuPGEquivalent("--decrypt -d", "decrypt FILE"),
        GnuPGEquivalent("--detach-sign -b", "sign FILE"),
        GnuPGEquivalent("--clearsign --clear-sign", "sign --clear FILE"),
        GnuPGEquivalent("--sign -s", "sign --inline FILE"),
        GnuPGEquivalent("--verify", "verify FILE"),
        GnuPGEquivalent("--import", "import FILE"),
        GnuPGEquivalent("--export", "export KEY"),
        GnuPGEquivalent("--export-secret-key --export-secret-keys", "export KEY --secret"),
        GnuPGEquivalent("--gen-revoke --generate-revocation", "export KEY --revocation"),
        GnuPGEquivalent("--delete-key --delete-keys", "delete KEY"),
        GnuPGEquivalent(
            "--delete-secret-key --delete-secret-keys --delete-secret-and-public-key", "delete KEY --secret"),
        GnuPGEquivalent("--show-keys", "inspect FILE"),
        GnuPGEquivalent("--list-packets", "inspect --packets FILE"),
        GnuPGEquivalent("--quick-set-expire", "expire KEY WHEN"),
        GnuPGEquivalent("--quick-add-key", "rotate KEY"),
        GnuPGEquivalent("--quick-add-uid", "userid add KEY USERID"),
        GnuPGEquivalent("--quick-revoke-uid", "revoke KEY --user-id USERID"),
        GnuPGEquivalent("--sign-key --quick-sign-key", "certify KEY --user-id USERID"),
        GnuPGEquivalent("--lsign-key --quick-lsign-key", "contact verify KEY FINGERPRINT"),
        GnuPGEquivalent("--edit-key", "expire|rotate|userid|revoke|certify"),
        GnuPGEquivalent("--passwd --change-passphrase", "store passphrase"),
        GnuPGEquivalent("--recv-key --recv-keys --receive-keys", "fetch FINGERPRINT"),
        GnuPGEquivalent("--locate-key --locate-keys --locate-external-keys --search-keys", "fetch ADDRESS"),
        GnuPGEquivalent("--refresh-keys", "refresh"),
        GnuPGEquivalent("--enarmor", "sop armor"),
        GnuPGEquivalent("--dearmor", "sop dearmor"),
    ]

    /// Returns advice on an option of gpg's that has another name here, or is not needed.
    private static func advice(on option: String) -> String? {
        switch option {
        case "--local-user", "-u", "--default-key": "Name the key that signs with --key KEY."
        case "--homedir": "Use --home DIR, or set CYPHER_HOME."
        case "--passphrase", "--passphrase-fd", "--pinentry-mode":
            "Use --passphrase-file PATH for the store, or --password-file PATH for a message. /dev/fd/N works too."
        case "--batch", "--no-tty": "Leave it out: with no terminal, cypher never asks. --yes confirms."
        case "--trust-model", "--always-trust": "Leave it out: cypher encrypts to any usable key that you name."
        case "--with-colons", "--status-fd": "Use --json."
        case "--send-key", "--send-keys": "cypher uploads to no keyserver. 'cypher export KEY' writes what to upload."
        case "--card-status", "--card-edit", "--edit-card": "cypher does not use smart cards."
        default: nil
        }
    }

    /// Returns the failure for a command line that gpg would have understood, or nil for any other.
    static func explaining(_ error: UsageError, in words: [String]) -> Failure? {
        guard error.path.first == Cypher.root.name, !error.path.contains("sop") else { return nil }
        var failure = Failure(error)
        let isBeforeCommand: Bool = error.path.count == 1
        switch error.reason {
        case .unknownOption(let option, _):
            // In `cypher verify -s -d`, the fault is not that the user wants to decrypt.
            let candidates = isBeforeCommand ? words.flatMap(options) : [option].filter { $0.hasPrefix("--") }
            let hint: String? = isBeforeCommand || error.suggestion == nil ? equivalent(among: candidates)?.hint : nil
            failure.hint = hint ?? advice(on: option) ?? failure.hint
        case .unknownCommand(let name, _) where isBeforeCommand:
            failure.hint = equivalent(among: ["--" + name])?.hint ?? failure.hint
        default: return nil
        }
        return failure
    }

    private var hint: String { "In cypher, that is 'cypher \(command)'." }

    private static func equivalent(among options: [String]) -> GnuPGEquivalent? {
        commands.first { $0.options.contains(where: options.contains) }
    }

    /// Returns a long option, or each letter of a cluster such as `-sea`. A cluster ends where gpg would read a value.
    private static func options(in word: String) -> [String] {
        guard word.hasPrefix("-"), !word.hasPrefix("--") else { return [String(word.prefix { $0 != "=" })] }
        return word.dropFirst().prefix { "abcdekKnqstv".contains($0) }.map { "-\($0)" }
    }
}
