import CommandSupport
import GnuPG
import Primitives

/// Reads the input as gpg's command line, with a zero after each word, and as its option and parameter files.
func checkGnuPGOptions(_ input: [UInt8]) throws {
    let words: [String] = input.split(separator: 0, omittingEmptySubsequences: false).map { Array($0).text }
    let options = Options(words)
    try require(words.suffix(options.operands.count).elementsEqual(options.operands), "operands are the last words")

    if options.isValid {
        let hostile: [String] = ["--decrypt", "--output=x"]
        let longer = Options(words + (options.operands.isEmpty && words.last != "--" ? ["--"] : []) + hostile)
        // A last "--" may have been the value of an option.
        try require(
            words.last == "--" || (longer.actions == options.actions && longer.operands == options.operands + hostile),
            "nothing after an operand or after -- is an option")
    }

    let contents = SecretBytes(input)
    let configured = Options(words, after: OptionLine.all(in: contents))
    try require(
        configured.actions == options.actions && configured.operands == options.operands
            && configured.isValid == options.isValid,
        "an option file adds no command and no operand, and spoils no command line")
    let lines: [OptionLine] = OptionLine.all(in: contents, asParameters: true)
    try require(!lines.contains { ($0.name + $0.text).utf8.contains(0x0A) }, "a parameter ends with its line")
}

func gnuPGOptionSeeds(_: [[UInt8]]) -> [[UInt8]] {
    let lines: [String] = [
        "--status-fd=2 -bsau ann@example.org", "--keyid-format=long --status-fd=1 --verify x.sig -", "-sbo x.sig -- -",
        "--batch --yes --dearmour --output x", "-e -r ann -rbob -o x --compress-algo=none y", "--detach --armo x",
        "--enable-special-filenames --verify -- -&5 -&6", "--pinentry-mode loopback --passphrase-fd 0 -d", "-vvk",
        "--passphrase=herons -c --cipher-algo AES256", "--import-options import-show,no-repair-keys --dry-run --import",
        "--group team=ann --no-groups --digest-algo SHA256 --no-armor", "--list-packets", "--quick-gen-key Ann ed25519",
    ]
    let files: [String] = [
        "# Mine\r\n default-key \"Ann A\"\r\narmor\nsign\n", "Key-Type: RSA\nName-Real: Ann\n%commit\n",
    ]
    return lines.flatMap { line in
        [0, 0x0A].map { separator in line.utf8.map { $0 == 0x20 ? separator : $0 } }
    } + files.map { Array($0.utf8) }
}
