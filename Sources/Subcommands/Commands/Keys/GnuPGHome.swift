import Keyring
import OpenPGP
import Platform
import Primitives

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
        var keys = KeyFile()
        let exported: Block = try run(["--export"])
        guard !exported.isEmpty else { throw Problem.noKeys(home) }
        try keys.read(InputReader(MemorySource(exported)))
        return keys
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
