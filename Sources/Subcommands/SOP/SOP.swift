import CommandSupport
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

/// The subcommands, one to a file.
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
                try run(arguments, SOPCall(arguments))
            } catch {
                throw Failure(stateless: error)
            }
        }
    }
}
