import CommandSupport
import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension Command<Void> {
    /// The Stateless OpenPGP CLI. Section numbers in this folder are those of `SOP.draft`.
    package static func sop(named name: String, section: String) -> Self {
        Command(
            name: name,
            summary: "The Stateless OpenPGP CLI: keys in files, no store and no prompts",
            details: """
                Data comes on standard input and goes to standard output. Where a file is expected, @ENV:NAME reads \
                an environment variable, and @FD:N reads or writes an open descriptor.
                """,
            examples: [Example("Make a key", #"cypher sop generate-key "Ann <ann@example.org>" > ann.key"#)],
            globalOptions: [.debug],
            subcommands: [
                SOP.version, SOP.listProfiles,
                SOP.generateKey, SOP.changeKeyPassword, SOP.revokeKey, SOP.extractCert, SOP.updateKey, SOP.mergeCerts,
                SOP.certifyUserID, SOP.validateUserID,
                SOP.sign, SOP.verify, SOP.encrypt, SOP.decrypt, SOP.inlineSign, SOP.inlineVerify, SOP.inlineDetach,
                SOP.armor, SOP.dearmor,
            ],
            section: section)
    }
}

/// The subcommands.
enum SOP {
    static let draft: String = "draft-dkg-openpgp-stateless-cli-16"

    /// `usage` is an example's command line, after the subcommand's name.
    static func command(
        _ name: String, _ summary: String, usage: String, operands: [Operand] = [], options: [Option] = [],
        run: @escaping @Sendable (Arguments, SOPCall) throws -> Void
    ) -> Command<Void> {
        Command(
            name: name, summary: summary, examples: [Example(summary, "cypher sop \(name) \(usage)")],
            operands: operands, options: options
        ) { arguments, _ in
            do {
                try run(arguments, SOPCall(arguments: arguments))
            } catch {
                throw Failure(stateless: error)
            }
        }
    }

    /// The draft defines this in 5.1.1.
    static let version: Command<Void> = command(
        "version", "Show the version", usage: "--sop-spec", options: [.backend, .extended, .sopSpec, .sopv]
    ) { arguments, _ in
        let own: DisplayText = "cypher \(cypherVersion)"
        switch try arguments.exclusive(.backend, .extended, .sopSpec, .sopv) {
        case .extended?: try Console.output.lines([own, "OpenPGP as in RFC 9580", "\(draft)"])
        case .sopSpec?: try Console.output.line("\(draft)")
        case .sopv?: try Console.output.line("1.2")
        default: try Console.output.line(own)
        }
    }

    /// The draft defines this in 5.1.2.
    static let listProfiles: Command<Void> = command(
        "list-profiles", "List the profiles of a subcommand", usage: "generate-key", operands: [.subcommand]
    ) { arguments, _ in
        let name: String = try arguments.required(.subcommand)
        guard name == generateKey.name || name == encrypt.name else {
            throw Failure(.unknownProfile, "\(name) takes no profile", hint: "generate-key and encrypt do.")
        }
        try Console.output.lines(
            profiles.map { row in
                "\(row.profile.name): \(name == encrypt.name ? row.passwords : row.keys) "
                    + "(aliases: \(row.aliases.joined(separator: ", ")))"
            })
    }

    /// The profiles, with the default first. The reserved names must all lead somewhere (6.4). No more than four may be
    /// listed, so `post-quantum-high` is only mentioned.
    private static let profiles: [(profile: Profile, aliases: [String], keys: String, passwords: String)] = [
        (
            .universal, ["default", "compatibility", "performance"], "version 4 Ed25519 and Curve25519",
            "passwords with an iterated S2K and SEIPDv1"
        ),
        (.advanced, ["security", "rfc9580"], "version 6 Ed448 and X448", "passwords with Argon2id and SEIPDv2"),
        (.rsa, ["rfc4880"], "version 4 RSA-4096", "passwords as in universal"),
        (
            .postQuantum, ["rfc9980"], "version 6 ML-DSA-65 and ML-KEM-768; post-quantum-high has 87 and 1024",
            "passwords as in advanced"
        ),
    ]

    static func profile(in arguments: Arguments) throws -> Profile {
        let name: String = arguments.value(.profile) ?? "default"
        guard let profile = profiles.first(where: { $0.aliases.contains(name) })?.profile ?? .named(name) else {
            throw Failure(.unknownProfile, "there is no profile '\(name)'", hint: "list-profiles shows them.")
        }
        return profile
    }

    /// The draft defines this in 5.5.1.
    static let armor: Command<Void> = command(
        "armor", "Turn OpenPGP data into text", usage: "< ann.pgp", options: [.label]
    ) { arguments, call in
        let labels: [String?: ArmorLabel] = [
            "sig": .signature, "key": .privateKey, "cert": .publicKey, "message": .message,
        ]
        let packets = try PacketSequence(reading: call.reader(), .system)
        let sink: any Sink = ArmorWriter(
            labels[arguments.value(.label)] ?? packets.label, checksum: packets.needsChecksum,
            to: try call.output().sink)
        try packets.bytes().copy(to: sink)
        try sink.finish()
    }

    /// The draft defines this in 5.5.2.
    static let dearmor: Command<Void> = command(
        "dearmor", "Turn OpenPGP data into binary", usage: "< ann.cert > ann.pgp"
    ) { _, call in
        let sink: any Sink = try call.output().sink
        try PacketSequence(reading: call.reader(), .system).bytes().copy(to: sink)
        try sink.finish()
    }
}

extension Option {
    fileprivate static let backend: Option = .flag("backend", help: "That of the OpenPGP code, which is cypher's own")
    fileprivate static let extended: Option = .flag("extended", help: "With the standards that it follows")
    fileprivate static let sopSpec: Option = .flag("sop-spec", help: "That of the draft")
    fileprivate static let sopv: Option = .flag("sopv", help: "That of the subset for verifying")

    fileprivate static let label: Option = .value(
        "label", "LABEL", kind: .choice(["auto", "sig", "key", "cert", "message"]),
        help: "Deprecated: what to call the data, which is otherwise told from its packets")
}

extension Operand {
    fileprivate static let subcommand: Operand = .required(
        "SUBCOMMAND", kind: .suggested(["generate-key", "encrypt"]), help: "generate-key or encrypt")
}

extension Failure {
    /// Explains an error for `sop`, which has no store and other options to point to.
    init(stateless error: any Error) {
        self = (error as? NoValidSignature).map(Failure.init(refusing:)) ?? Failure(error)
        if (error as? SystemError)?.isExistingFile == true { hint = "Remove it, or name another file." }
        switch error as? OpenPGPError {
        case .notText?: (status, hint) = (.expectedText, "Leave --as out, to take the bytes as they are.")
        case .unexpected(.secretKey, wanted: .publicKey)?: hint = "extract-cert makes a certificate of it."
        case .unexpected?: hint = "Check the order of the arguments, and what is on standard input."
        case .overLimit(.decompressedSize)?: hint = "'cypher decrypt' and 'cypher verify' take --max-decompressed."
        case .noSecretKey?: hint = "Name a file that holds that secret key."
        case .passwordNeeded?: hint = "Name a file that holds the password, with --with-password."
        case .cannotSign?: (status, hint) = (.cannotSign, "Use another key, or renew this one with update-key.")
        case .cannotEncrypt?: hint = "Ask its owner for a current certificate."
        default: break
        }
    }
}
