import OpenPGP
import Platform
import Primitives

/// Reads keys out of a GnuPG home by running the user's `gpg`, with the options that keep it from writing there.
package struct GnuPGHome {
    package struct Refusal: Error, CustomStringConvertible {
        /// In its own words.
        let reason: String

        package var description: String { "gpg failed: \(reason)" }
    }

    private let options: [String]

    /// Without a `folder`, it is the one that gpg would use. gpg would make a missing one, so that throws.
    package init(folder: String?) throws {
        let usual: String? = ThisProcess.variable("GNUPGHOME") ?? ThisProcess.variable("HOME").map { $0 + "/.gnupg" }
        let home: Path = Path(folder ?? usual ?? ".gnupg")
        let keyrings: [String] = ["pubring.kbx", "pubring.gpg", "public-keys.d"]
        guard try home.entries().contains(where: keyrings.contains) else { throw KeyringError.noKeysInInput }
        options = [
            "--homedir", home.text, "--batch", "--quiet", "--disable-dirmngr", "--trust-model", "always",
            "--no-auto-check-trustdb", "--no-random-seed-file", "--lock-never",
        ]
    }

    package func certificates() throws -> KeyFile {
        var keys: KeyFile = KeyFile()
        let exported: Block = try run(["--export"]).get()
        guard !exported.isEmpty else { throw KeyringError.noKeysInInput }
        try keys.read(Intake(MemorySource(exported)))
        return keys
    }

    /// The primary keys of which some secret is there.
    package func secretKeys() throws -> [Fingerprint] {
        let listing: String = String(decoding: try run(["--with-colons", "--list-secret-keys"]).get(), as: UTF8.self)
        let records: [[Substring]] = listing.split(separator: "\n").map {
            $0.split(separator: ":", omittingEmptySubsequences: false)
        }
        // The tenth field of the "fpr" record that follows each "sec".
        return zip(records, records.dropFirst()).filter { $0.first == "sec" && $1.first == "fpr" }
            .compactMap { $1.dropFirst(9).first.flatMap { [UInt8](hex: $0) }.flatMap(Fingerprint.init) }
    }

    /// The secret key, still under its password. Nil if `password` is not the one.
    package func secretKey(_ fingerprint: Fingerprint, password: SecretBytes) throws -> Block? {
        let words: [String] = ["--pinentry-mode", "loopback", "--passphrase-fd", "0", "--export-secret-keys"]
        do {
            return try run(words + [fingerprint.description], input: password).get()
        } catch let refusal as Refusal where refusal.reason.lowercased().holds("passphrase") {
            return nil
        }
    }

    private func run(_ words: [String], input: SecretBytes? = nil) throws -> Result<Block, Refusal> {
        let errors: File = try File.anonymous()
        let gpg: Subprocess = try Subprocess("gpg", options + words, variables: ["LC_ALL": "C"], errors: .file(errors))
        // A gpg that ends without reading it has its reason in its exit status.
        if let input { try? gpg.input?.write(SecretBytes(joining: [input, [0x0A]])) }
        gpg.closeInput()
        let output: MemorySink = MemorySink()
        try gpg.output.map(FileSource.init)?.copy(to: output)
        guard try gpg.wait() != 0 else { return .success(output.contents) }
        try errors.rewind()
        let said: [Substring] = String(decoding: try FileSource(errors).next() ?? [], as: UTF8.self).split(
            separator: "\n")
        return .failure(Refusal(reason: String(said.first { $0.lowercased().holds("error") } ?? said.last ?? "")))
    }
}
