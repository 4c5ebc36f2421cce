import Backup
import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension Command<Context> {
    static let backup: Self = Command(
        name: "backup",
        summary: "Write the whole store to one file, under a password",
        details: """
            The file holds your keys and their revocations, contacts, marks, settings and the vault. It needs neither \
            this machine nor the passphrase. With the default profile GnuPG can recover the keys from it too.
            """,
        examples: [Example("Back everything up", "cypher backup -o cypher-backup.asc")],
        options: [.profile, .passwordFile] + .openPGPOutput,
        section: Section.upkeep
    ) { arguments, context in
        let profile: Profile = try arguments.profile()
        let output: OpenPGPOutput = try context.openPGPOutput(isPrivate: true)
        guard !output.destination.isTerminal else { throw arguments.error(.missingArgument("-o FILE")) }
        let keyring: Keyring = try context.keyring()
        try keyring.prepareBackup()
        let password: SecretBytes = try context.passwords.one(for: "the backup")

        let contents: BackupContents = try keyring.writeBackup(
            to: output.destination.sink, password: password, profile: profile, armor: output.isArmored)
        try output.commit(durably: true)
        contents.skipped.warn()
        (try? keyring.orphanedSecrets())?.warnOfLostCertificates()
        context.noteBackup(of: contents.keys, to: output.destination)
        guard !output.destination.discards else { return }

        let own: Int = contents.keys.count(where: \.hasSecrets)
        let counts: [String] = [
            own.counting("key") + " of your own", (contents.keys.count - own).counting("contact"),
            contents.itemCount.counting("vault item"),
        ]
        Console.error.note("Backed up \(counts.listed(with: "and")). Keep the file away from this machine.")
    }
}
