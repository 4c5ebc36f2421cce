import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    /// The two calls that git makes to its `gpg.program`.
    static let gpg: Self = Command(
        name: "cypher-gpg",
        summary: "Sign and verify for git, in gpg's place",
        details: "git runs this. 'cypher git setup' tells it to.",
        examples: [Example("Sign, as git does", "cypher-gpg --status-fd=2 -bsau ann@example.org")],
        operands: [.files],
        options: [.statusDescriptor, .localUser, .verify] + .ignored
    ) { arguments, context in
        let status = try GnuPGStatus(
            descriptor: arguments.value(.statusDescriptor, expected: "a number") { Int32($0) })
        let paths: [String] = arguments.values(.files)
        if arguments.has(.verify) {
            try context.verifyForGit(signature: arguments.required(.files), data: paths.dropFirst().first, status)
        } else {
            try context.signForGit(as: arguments.required(.localUser), data: paths.first, status)
        }
    }
}

extension Context {
    fileprivate func signForGit(as query: String, data path: String?, _ status: GnuPGStatus) throws {
        // git keeps what a signer says to itself, and reports only that it failed.
        ThisProcess.sendErrorsToTerminal()
        // To GnuPG, an exclamation mark means this very key or subkey.
        let exact: KeyHandle? = query.last == "!" ? KeyHandle(parsing: String(query.dropLast())) : nil
        let key: StoredKey = try gitKey(exact?.description ?? query)
        let secrets: [any PrivateKey] = try keyring().signingKeys(of: [key], only: exact, at: .now)
        let output: any Sink = try output(isPrivate: false).sink
        let time: Time = try Message.sign(
            files.source(path), to: output, in: .detached, with: secrets, armor: true, .system)
        for secret in secrets {
            try status.created(by: secret.publicKey, at: time)
            key.warnIfExpiring([secret.publicKey], at: time)
        }
    }

    fileprivate func verifyForGit(signature: String, data path: String?, _ status: GnuPGStatus) throws {
        var isReported: Bool = false
        do {
            let signatures = try DetachedSignatures(reading: files.intake(signature))
            let report: VerificationReport = try SignatureCheck(self).run(requiringValidSignature: true) {
                try Message.verify(files.source(path), against: signatures, policy: $0, .system)
            } publish: {
                isReported = true
                try status.report($0)
            }
            report.report()
        } catch  where !isReported {
            try status.reportUnchecked()
            throw error
        }
    }

    /// Unless a key is set, git asks for "Name <address>", and the name in a key is often spelled another way.
    /// Of several keys with that address, the one that is set as the default signs.
    private func gitKey(_ query: String) throws -> StoredKey {
        let address: String? = UserID(query).address
        if let address, let chosen = try keyring().setting(.defaultKey).map(keyring().ownKey),
            chosen.certificate.addresses.contains(address)
        {
            return chosen
        }
        do {
            return try keyring().ownKey(address ?? query)
        } catch KeyringError.unknownKey {
            throw Failure(
                .missingInput, "git wants to sign as \(query), and you have no such key",
                hint: "Choose one with 'cypher git setup --key KEY'.")
        }
    }
}

extension Operand {
    fileprivate static let files: Operand = .many(
        "FILE", kind: .file, help: "The signature if verifying, then the data")
}

extension Option {
    fileprivate static let statusDescriptor: Option = .value(
        "status-fd", "N", help: "Write status lines to descriptor N")
    fileprivate static let localUser: Option = .value("local-user", short: "u", "KEY", kind: .key, help: "Sign as KEY")
    fileprivate static let verify: Option = .flag("verify", help: "Verify a detached signature")
}

extension [Option] {
    fileprivate static let ignored: [Option] = [
        .flag("sign", short: "s", help: "Always so, unless verifying"),
        .flag("detach-sign", short: "b", help: "Always so"),
        .flag("armor", short: "a", help: "Always so"),
        .value("keyid-format", "FORMAT", help: "Always long"),
    ]
}
