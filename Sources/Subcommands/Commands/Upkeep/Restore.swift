import Backup
import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Terminal

extension Command<Context> {
    static let restore: Self = Command(
        name: "restore",
        summary: "Merge a backup into the store",
        details: """
            Works on any machine, and loses nothing that the store has. A new store is set up as by keygen. Where a \
            setting or an address differs, the store's choice stays.
            """,
        examples: [Example("Move to a new machine", "cypher restore cypher-backup.asc")],
        operands: [.input],
        options: [.passwordFile, .replaceItems] + .setUp,
        section: Section.upkeep
    ) { arguments, context in
        let keyring: Keyring = try context.keyring()
        try context.passphrases.checkOptions(against: keyring.session.store())
        let input: Progress = try context.files.data(arguments.value(.input), label: "Reading")
        defer { input.stop() }
        let spool: any Spool = Resources.system.makeSpool()
        let plaintext = Quarantine(spool, isProvisional: true, .system)
        do {
            _ = try Incoming(decrypter: context.passwords.decrypter(), .system).read(
                InputReader(reporting: input), into: plaintext)
        } catch OpenPGPError.noSecretKey {
            // Anyone can write to a key, so only a password says that the message is the user's own.
            throw BackupError.notABackup
        } catch OpenPGPError.wrongMessagePassword {
            throw Failure(
                .cannotDecrypt, "wrong password for this backup",
                hint: "It is the one chosen for 'cypher backup', not the store's passphrase.")
        }
        try plaintext.finish()

        let report: RestoreReport = try keyring.restore(
            from: spool.replay(), replacingItems: arguments.has(.replaceItems))
        report.keys.tell()
        if report.itemCount > 0 { Console.error.note("Restored \(report.itemCount.counting("vault item")).") }
        for name in report.takenNames {
            Console.warning("the vault has another item '\(name)', which --force replaces")
        }
        if report.lacksPrivacyLock {
            Console.warning("the privacy lock was on, but this store has no passphrase for it")
        }
    }
}

extension Option {
    fileprivate static let replaceItems: Option = .flag(
        "force", short: "f", help: "Replace vault items of the same name")
}
