import CommandSupport
import Terminal

/// A gpg option, and what does its job here. docs/gpg.md has the same table for reading.
struct GnuPGHabit {
    let options: [String]
    let command: String

    private init(_ options: String, _ command: String) {
        self.options = options.split(separator: " ").map(String.init)
        self.command = command
    }

    /// What gpg takes as a command. Where a line has several, as `-se` has, the first row that fits wins.
    static let commands: [GnuPGHabit] = [
        GnuPGHabit("--gen-key --generate-key --full-gen-key --full-generate-key", "keygen USERID"),
        GnuPGHabit("--quick-gen-key --quick-generate-key", "keygen USERID"),
        GnuPGHabit("--list-key --list-keys --list-public-keys --list-secret-keys -k -K", "list"),
        GnuPGHabit("--fingerprint --list-sigs --list-signatures --check-sigs --check-signatures", "show KEY"),
        GnuPGHabit("--encrypt -e", "encrypt -r KEY FILE"),
        GnuPGHabit("--symmetric -c", "encrypt --ask-password FILE"),
        GnuPGHabit("--decrypt -d", "decrypt FILE"),
        GnuPGHabit("--detach-sign -b", "sign FILE"),
        GnuPGHabit("--clearsign --clear-sign", "sign --clear FILE"),
        GnuPGHabit("--sign -s", "sign --inline FILE"),
        GnuPGHabit("--verify", "verify FILE"),
        GnuPGHabit("--import", "import FILE"),
        GnuPGHabit("--export", "export KEY"),
        GnuPGHabit("--export-secret-key --export-secret-keys", "export KEY --secret"),
        GnuPGHabit("--gen-revoke --generate-revocation", "export KEY --revocation"),
        GnuPGHabit("--delete-key --delete-keys", "delete KEY"),
        GnuPGHabit("--delete-secret-key --delete-secret-keys --delete-secret-and-public-key", "delete KEY --secret"),
        GnuPGHabit("--show-keys", "inspect FILE"),
        GnuPGHabit("--list-packets", "inspect --packets FILE"),
        GnuPGHabit("--quick-set-expire", "expire KEY WHEN"),
        GnuPGHabit("--quick-add-key", "rotate KEY"),
        GnuPGHabit("--quick-add-uid", "userid add KEY USERID"),
        GnuPGHabit("--quick-revoke-uid", "revoke KEY --user-id USERID"),
        GnuPGHabit("--sign-key --quick-sign-key", "certify KEY --user-id USERID"),
        GnuPGHabit("--lsign-key --quick-lsign-key", "contact verify KEY FINGERPRINT"),
        GnuPGHabit("--edit-key", "expire|rotate|userid|revoke|certify"),
        GnuPGHabit("--passwd --change-passphrase", "store passphrase"),
        GnuPGHabit("--recv-key --recv-keys --receive-keys", "fetch FINGERPRINT"),
        GnuPGHabit("--locate-key --locate-keys --locate-external-keys --search-keys", "fetch ADDRESS"),
        GnuPGHabit("--refresh-keys", "refresh"),
        GnuPGHabit("--enarmor", "sop armor"),
        GnuPGHabit("--dearmor", "sop dearmor"),
    ]

    /// For gpg's options that have another name here, or no need of one.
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

    /// The failure for a line that gpg would have understood. Nil for any other.
    static func explaining(_ error: UsageError, in words: [String]) -> Failure? {
        guard error.path.first == Cypher.root.name, !error.path.contains("sop") else { return nil }
        var failure = Failure(error)
        let isBeforeCommand: Bool = error.path.count == 1
        switch error.reason {
        case .unknownOption(let option, _):
            // In `cypher verify -s -d`, the fault is not that the user wants to decrypt.
            let suspects: [String] = isBeforeCommand ? words.flatMap(options) : option.hasPrefix("--") ? [option] : []
            let hint: String? = isBeforeCommand || error.suggestion == nil ? habit(among: suspects)?.hint : nil
            failure.hint = hint ?? advice(on: option) ?? failure.hint
        case .unknownCommand(let name, _) where isBeforeCommand:
            failure.hint = habit(among: ["--" + name])?.hint ?? failure.hint
        default: return nil
        }
        return failure
    }

    private var hint: String { "In cypher, that is 'cypher \(command)'." }

    private static func habit(among options: [String]) -> GnuPGHabit? {
        commands.first { $0.options.contains(where: options.contains) }
    }

    /// A long option, or each letter of a cluster such as `-sea`. A cluster ends where gpg would read a value.
    private static func options(in word: String) -> [String] {
        guard word.hasPrefix("-"), !word.hasPrefix("--") else { return [String(word.prefix { $0 != "=" })] }
        return word.dropFirst().prefix { "abcdekKnqstv".contains($0) }.map { "-\($0)" }
    }
}
