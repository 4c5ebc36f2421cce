import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let encrypt: Self = Command(
        name: "encrypt",
        summary: "Encrypt to keys, certificate files or passwords",
        details: "The recipients' keys choose the format. --profile chooses how a password is stretched.",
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
        let profile = try arguments.profile()
        let input: Progress = try context.files.data(arguments.value(.input), label: "Encrypting")
        defer { input.stop() }
        let output = try context.openPGPOutput()
        let recipients: [Recipient] = try findRecipients(arguments, context)
        let isSigned: Bool = arguments.has(.sign) || arguments.has(.signingKey)
        let signers: [any PrivateKey] =
            isSigned ? try context.keyring().signingKeys(named: arguments.values(.signingKey)) : []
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

    static let decrypt: Self = Command(
        name: "decrypt",
        summary: "Decrypt a message, and check its signatures",
        details: """
            No plaintext is written before it is authenticated. Signatures are reported, and change the exit status \
            only when a signer is named: then nothing is written unless that signature holds.
            """,
        examples: [
            Example("Read a message", "cypher decrypt letter.asc"),
            Example("Accept it only from Bob", "cypher decrypt letter.asc --signer bob@example.org -o letter.txt"),
        ],
        operands: [.input],
        options: [.passwordFile, .signer, .signerFile, .maxDecompressed] + .output,
        section: Section.messages
    ) { arguments, context in
        let input: Progress = try context.files.data(arguments.value(.input), label: "Decrypting")
        defer { input.stop() }
        let output: CheckedOutput = try context.plaintextOutput()
        let check = try SignatureCheck(context)
        var keys = try context.passwords.decryptionKeys()
        keys.keys = { try context.optionalKeyring()?.decryptionKeys($0) ?? [] }
        let options = ReadingOptions(maxDecompressed: try arguments.bytes(.maxDecompressed))
        let report: VerificationReport = try check.run(requiringValidSignature: check.namesSigners) {
            try Message.decrypt(
                InputReader(reporting: input), to: output, keys: keys, policy: $0, options: options, .system)
        }

        let decryption: DecryptionResult? = report.message.decryption
        let own: StoredKey? = decryption?.recipient.flatMap { try? context.keyring().key($0.description) }
        decryption?.warnOfWeakness(for: own)
        report.printVerdicts()
        own?.warnIfExpiring(at: .now)
    }
}

/// Returns the recipients that the options name, and the user too if they encrypt to themselves.
private func findRecipients(_ arguments: Arguments, _ context: Context) throws -> [Recipient] {
    let now = Time.now
    var queries: [String] = arguments.values(.recipient)
    let (fromFiles, revocations) = try readRecipients(from: arguments.values(.recipientFile), at: now, context)
    if queries.count + fromFiles.count > 0, let keyring = try context.optionalKeyring(), try keyring.encryptsToSelf() {
        queries += try keyring.signers(named: arguments.values(.signingKey)).map(\.fingerprint.description)
    }
    let given: Set<Fingerprint> = Set(fromFiles.map(\.primaryKey.fingerprint))
    return try fromFiles
        + queries.compactMap { query in
            let (key, recipient) = try context.keyring().recipient(query, beside: revocations, at: now)
            guard !given.contains(key.fingerprint) else { return nil }
            key.warnIfExpiring(recipient.keys, at: now)
            key.certificate.warnOfRisks()
            return recipient
        }
}

/// Returns the recipients in the files, and the files' revocations. A revocation counts whichever file has it.
private func readRecipients(from paths: [String], at now: Time, _ context: Context) throws -> (
    [Recipient], KnownRevocations
) {
    var all = KeyFile()
    var certificates: [Certificate] = []
    var pathByKey: [Fingerprint: String] = [:]
    for path in paths {
        let file: KeyFile = try context.files.keys(in: [path])
        let found: [Certificate] = try namingFile(path) { try file.recipientCertificates() }
        for certificate in found { pathByKey[certificate.fingerprint] = path }
        certificates += found
        all.append(file)
    }
    let revocations = KnownRevocations(in: all, verified: certificates)
    let recipients: [Recipient] = try revocations.apply(to: certificates, store: context).map { certificate in
        let recipient: Recipient = try namingFile(pathByKey[certificate.fingerprint] ?? "-") {
            try revocations.recipient(certificate, at: now, store: context)
        }
        StoredKey(certificate).warnIfExpiring(recipient.keys, at: now)
        certificate.warnOfRisks()
        return recipient
    }
    return (recipients, revocations)
}

extension DecryptionResult {
    /// Warns of a cipher or a key that RFC 9580 advises against (12.2 and 12.4).
    fileprivate func warnOfWeakness(for recipient: StoredKey?) {
        if let cipher = sessionKey.cipher {
            let preferences: Preferences? = try? recipient?.certificate.validated(at: .now).preferences
            if cipher.isOutdated {
                Console.warning("the message was encrypted with \(cipher), which is outdated")
            } else if preferences?.allows(cipher) == false {
                Console.warning("the message was encrypted with \(cipher), which your key does not ask for")
            }
        }
        if let key, key.isTooShort || key.isElGamal {
            Console.warning("the message was encrypted to \(key.algorithmName), which is no longer safe to use")
        }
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
