import CommandSupport
import Profiles
import Terminal

extension SOP {
    /// 5.1.2.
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

    /// The default first. The reserved names must all lead somewhere (6.4).
    private static let profiles: [(profile: Profile, aliases: [String], keys: String, passwords: String)] = [
        (
            .universal, ["default", "compatibility", "performance"], "version 4 Ed25519 and Curve25519",
            "passwords with an iterated S2K and SEIPDv1"
        ),
        (.advanced, ["security", "rfc9580"], "version 6 Ed448 and X448", "passwords with Argon2id and SEIPDv2"),
    ]

    static func profile(in arguments: Arguments) throws -> Profile {
        let name: String = arguments.value(.profile) ?? "default"
        guard let profile = profiles.first(where: { $0.aliases.contains(name) })?.profile ?? .named(name) else {
            throw Failure(.unknownProfile, "there is no profile '\(name)'", hint: "list-profiles shows them.")
        }
        return profile
    }
}

extension Operand {
    fileprivate static let subcommand: Operand = .required(
        "SUBCOMMAND", kind: .suggested(["generate-key", "encrypt"]), help: "generate-key or encrypt")
}
