import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension Command<Context> {
    static let encrypt: Self = Command(
        name: "encrypt",
        summary: "Encrypt to keys, certificate files or passwords",
        details: """
            The recipients' keys choose the format. --profile chooses how a password is stretched.
            """,
        examples: [
            Example("Write to Bob, signed", "echo hello | cypher encrypt -r bob@example.org --sign"),
            Example("Encrypt a file with a password", "cypher encrypt --ask-password notes.txt -o notes.txt.pgp"),
        ],
        operands: [.input],
        options: [.recipient, .recipientFile, .askPassword, .passwordFiles, .profile, .sign, .signingKey]
            + .openPGPOutput,
        section: Section.messages
    ) { arguments, context in
        let takesPassword: Bool = arguments.has(.askPassword) || arguments.has(.passwordFiles)
        guard takesPassword || arguments.has(.recipient) || arguments.has(.recipientFile) else {
            throw Failure(
                .missingArgument, "missing a recipient",
                hint: "Name one with -r KEY or -R CERTFILE, or use --ask-password or --password-file PATH.")
        }
        let profile: Profile = try arguments.profile()
        let input: Progress = try context.files.data(arguments.value(.input), label: "Encrypting")
        defer { input.stop() }
        let output: OpenPGPOutput = try context.openPGPOutput()
        let recipients: [Recipient] = try context.recipients()
        let isSigned: Bool = arguments.has(.sign) || arguments.has(.signingKey)
        let signers: [any PrivateKey] = isSigned ? try context.signingSecrets() : []
        let passwords: [SecretBytes]? =
            takesPassword ? try context.passwords.new(for: "the message", alsoAsking: arguments.has(.askPassword)) : nil

        let report: EncryptionReport = try Message.encrypt(
            input, to: output.destination.sink, for: recipients, passwords: passwords.map(profile.passwords),
            signedBy: signers, armor: output.isArmored, .system)
        try output.commit()
        if report.isDowngraded {
            Console.note("not every recipient reads SEIPDv2, so the message uses the older SEIPDv1 for all")
        }
    }
}

extension Context {
    fileprivate func recipients() throws -> [Recipient] {
        let now: Time = .now
        var queries: [String] = arguments.values(.recipient)
        let (fromFiles, revocations): ([Recipient], KnownRevocations) = try recipientsInFiles(at: now)
        if queries.count + fromFiles.count > 0, let keyring = try optionalKeyring(), try keyring.encryptsToSelf() {
            queries += try signingKeys().map(\.fingerprint.description)
        }
        let given: Set<Fingerprint> = Set(fromFiles.map(\.primaryKey.fingerprint))
        return try fromFiles
            + queries.compactMap { query in
                let (key, recipient) = try keyring().recipient(query, beside: revocations, at: now)
                guard !given.contains(key.fingerprint) else { return nil }
                key.warnIfExpiring(recipient.keys, at: now)
                key.certificate.warnOfDoubts()
                return recipient
            }
    }

    /// The recipients, and the revocations in their files. A revocation counts for each, whichever file has it.
    private func recipientsInFiles(at now: Time) throws -> ([Recipient], KnownRevocations) {
        var all = KeyFile()
        var certificates: [Certificate] = []
        var paths: [Fingerprint: String] = [:]
        for path in arguments.values(.recipientFile) {
            let file: KeyFile = try files.keys(in: [path])
            let found: [Certificate] = try naming(path) { try file.recipientCertificates() }
            for certificate in found { paths[certificate.fingerprint] = path }
            certificates += found
            all.append(file)
        }
        let revocations = KnownRevocations(in: all, verified: certificates)
        let recipients: [Recipient] = try revocations.apply(to: certificates, store: self).map { certificate in
            let recipient: Recipient = try naming(paths[certificate.fingerprint] ?? "-") {
                try revocations.recipient(certificate, at: now, store: self)
            }
            StoredKey(certificate).warnIfExpiring(recipient.keys, at: now)
            certificate.warnOfDoubts()
            return recipient
        }
        return (recipients, revocations)
    }
}

extension Option {
    fileprivate static let recipient: Option = .value(
        "recipient", short: "r", "KEY", kind: .key, repeats: true, help: "Encrypt to this stored key")
    fileprivate static let recipientFile: Option = .value(
        "recipient-file", short: "R", "CERTFILE", kind: .file, repeats: true, help: "Encrypt to each key in this file")
    fileprivate static let askPassword: Option = .flag("ask-password", short: "p", help: "Ask for a password")
    fileprivate static let passwordFiles: Option = .value(
        Option.passwordFile.name, "PATH", kind: .file, repeats: true, help: "Encrypt with the password in PATH")
    fileprivate static let sign: Option = .flag("sign", short: "s", help: "Sign the message too")
}
