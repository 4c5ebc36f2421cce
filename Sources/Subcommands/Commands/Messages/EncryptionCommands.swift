import CommandSupport
import Discovery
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

            With --each, every FILE gives FILE.gpg, or FILE.asc with --armor.
            """,
        examples: [
            Example("Write to Bob, signed", "echo hello | cypher encrypt -r bob@example.org --sign"),
            Example("Encrypt a file with a password", "cypher encrypt --ask-password notes.txt -o notes.txt.pgp"),
            Example("Encrypt many files", "cypher encrypt -r bob@example.org --each january.csv february.csv"),
        ],
        operands: [.inputs],
        options: [
            .recipient, .recipientFile, .askPassword, .passwordFiles, .profile, .sign, .signingKey, .fresh, .each,
        ]
            + .openPGPOutput,
        section: Section.messages
    ) { arguments, context in
        let paths: [String] = try MessageOperation.encrypt.paths(in: arguments)
        guard [.recipient, .recipientFile, .askPassword, .passwordFiles].contains(where: arguments.has) else {
            throw Failure(
                .missingArgument, "missing a recipient",
                hint: "Name one with -r KEY or -R CERTFILE, or use --ask-password or --password-file PATH.")
        }
        let profile = try arguments.profile()
        try arguments.exclusive(.fresh, .recipientFile)
        try context.proveFresh(arguments.values(.recipient))
        guard !arguments.has(.each) else {
            let isArmored: Bool = try arguments.exclusive(.armor, .binary) == .armor
            let batch = try Batch(.encrypt, context) {
                FileNames(input: $0, output: $0 + (isArmored ? ".asc" : ".gpg"))
            }
            return try batch.run {
                let encryption = try Encryption(context, profile)
                return {
                    try encryption.run($0.input(), to: $0.openPGPOutput(isArmored: isArmored), $0.remarks, $0.resources)
                }
            }
        }
        let input: Progress = try MessageOperation.encrypt.input(paths.first, context)
        defer { input.stop() }
        let output: OpenPGPOutput = try context.openPGPOutput()
        try Encryption(context, profile).run(input, to: output, Remarks(), .system)
    }

    static let decrypt: Self = Command(
        name: "decrypt",
        summary: "Decrypt a message, and check its signatures",
        details: """
            No plaintext is written before it is authenticated. Signatures are reported, and change the exit status \
            only when a signer is named: then nothing is written unless that signature holds.

            With --each, every FILE.gpg, FILE.pgp or FILE.asc gives FILE.
            """,
        examples: [
            Example("Read a message", "cypher decrypt letter.asc"),
            Example("Accept it only from Bob", "cypher decrypt letter.asc --signer bob@example.org -o letter.txt"),
            Example("Decrypt many files", "cypher decrypt --each january.csv.gpg february.csv.gpg"),
        ],
        operands: [.inputs],
        options: [.passwordFile, .signer, .signerFile, .maxDecompressed, .each] + .output,
        section: Section.messages
    ) { arguments, context in
        let paths: [String] = try MessageOperation.decrypt.paths(in: arguments)
        try context.proveFreshSigners()
        guard !arguments.has(.each) else {
            return try Batch(.decrypt, context, names: namesForDecrypting).run {
                let decryption = try Decryption(context)
                return {
                    try decryption.run($0.input(), to: $0.plaintextOutput(), file: $0.index, $0.remarks, $0.resources)
                }
            }
        }
        let input: Progress = try MessageOperation.decrypt.input(paths.first, context)
        defer { input.stop() }
        let output: CheckedOutput = try context.plaintextOutput()
        try Decryption(context).run(input, to: output, file: 0, Remarks(), .system)
    }
}

/// The keys and passwords of `cypher encrypt`, which are found once for all its files.
private struct Encryption: Sendable {
    private let recipients: [Recipient]
    private let signers: [SharedKey]
    private let passwords: EncryptionPasswords?

    init(_ context: Context, _ profile: Profile) throws {
        let arguments: Arguments = context.arguments
        recipients = try findRecipients(arguments, context)
        recipients.noteIfPartlyPostQuantum()
        signers = arguments.has(.sign) || arguments.has(.signingKey) ? try context.signingKeys() : []
        let isAsked: Bool = arguments.has(.askPassword)
        passwords =
            isAsked || arguments.has(.passwordFiles)
            ? profile.passwords(try context.passwords.new(for: "the message", alsoAsking: isAsked)) : nil
    }

    func run(_ input: any Source, to output: OpenPGPOutput, _ remarks: Remarks, _ resources: Resources) throws {
        let report: EncryptionReport = try Message.encrypt(
            input, to: output.destination.sink, for: recipients, passwords: passwords, signedBy: signers,
            armor: output.isArmored, resources)
        try output.commit()
        guard report.isDowngraded else { return }
        remarks.once(about: "the format") {
            Console.note("not every recipient reads SEIPDv2, so the message uses the older SEIPDv1 for all")
        }
    }
}

/// The keys and signers of `cypher decrypt`, which all its files share.
private struct Decryption: Sendable {
    private let check: SignatureCheck
    private let keys: SharedDecryptionKeys
    private let ownKeys: ConfinedCache<Fingerprint, StoredKey>
    private let maxDecompressed: Int?

    init(_ context: Context) throws {
        check = try SignatureCheck(context)
        keys = try SharedDecryptionKeys(context)
        ownKeys = ConfinedCache(on: context.mainThread) { try context.keyring().key($0.description) }
        maxDecompressed = try context.arguments.bytes(.maxDecompressed)
    }

    func run(_ input: any Source, to output: CheckedOutput, file: Int, _ remarks: Remarks, _ resources: Resources)
        throws
    {
        let report: VerificationReport = try check.run(requiringValidSignature: check.namesSigners, remarks: remarks) {
            try Message.decrypt(
                InputReader(input, remarks, resources), to: output, keys: keys.keys(forFile: file), policy: $0,
                options: ReadingOptions(maxDecompressed: maxDecompressed), resources)
        }
        let decryption: DecryptionResult? = report.message.decryption
        let own: StoredKey? = decryption?.recipient.flatMap { try? ownKeys.value(for: $0) }
        decryption?.warnOfWeakness(for: own, remarks)
        report.printVerdicts(to: remarks)
        if let own { remarks.once(about: "the expiry of \(own.fingerprint)") { own.warnIfExpiring(at: .now) } }
    }
}

/// The name inside a message is never used, since the sender chooses it.
private func namesForDecrypting(_ path: String) throws -> FileNames {
    guard let output = path.removingSuffix(among: FileNames.messageSuffixes) else {
        throw Failure(
            .missingArgument, "the output cannot be named, since this is not NAME.gpg, NAME.pgp or NAME.asc",
            hint: "Decrypt it alone, and name its output with -o FILE.")
    }
    return FileNames(input: path, output: output)
}

/// Returns the recipients that the options name, and the user too if they encrypt to themselves.
private func findRecipients(_ arguments: Arguments, _ context: Context) throws -> [Recipient] {
    let now = Time.now
    let queries: [String] = arguments.values(.recipient)
    let (fromFiles, revocations) = try readRecipients(from: arguments.values(.recipientFile), at: now, context)
    guard !queries.isEmpty || !fromFiles.isEmpty else { return [] }
    guard let keyring = try queries.isEmpty ? context.optionalKeyring() : context.keyring() else { return fromFiles }
    let given: Set<Fingerprint> = Set(fromFiles.map(\.primaryKey.fingerprint))
    let stored = try keyring.inOneRead {
        let own: [Fingerprint] = try keyring.ownRecipients {
            try keyring.signers(named: arguments.values(.signingKey)).map(\.key)
        }
        return try (queries + own.map(\.description)).map { query in
            let (key, recipient) = try keyring.recipient(query, beside: revocations, at: now)
            return (key, recipient, try keyring.logListings(of: key.certificate))
        }
    }
    return fromFiles
        + stored.compactMap { key, recipient, listings in
            guard !given.contains(key.fingerprint) else { return nil }
            key.warnIfExpiring(recipient.keys, at: now)
            recipient.warnIfUnreadable(holding: key.heldKeys)
            key.certificate.warnOfRisks(for: recipient)
            for listing in listings where listing.isWithdrawn { Console.warning("\(listing)") }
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
        certificate.warnOfRisks(for: recipient)
        return recipient
    }
    return (recipients, revocations)
}

extension DecryptionResult {
    /// Warns of a cipher or a key that RFC 9580 advises against (12.2 and 12.4).
    fileprivate func warnOfWeakness(for recipient: StoredKey?, _ remarks: Remarks) {
        if let cipher = sessionKey.cipher {
            let preferences: Preferences? = try? recipient?.certificate.validated(at: .now).preferences
            if cipher.isOutdated {
                remarks.warning("the message was encrypted with \(cipher), which is outdated")
            } else if preferences?.allows(cipher) == false {
                remarks.warning("the message was encrypted with \(cipher), which your key does not ask for")
            }
        }
        if let key, key.isTooShort || key.isElGamal {
            remarks.warning("the message was encrypted to \(key.algorithmName), which is no longer safe to use")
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
