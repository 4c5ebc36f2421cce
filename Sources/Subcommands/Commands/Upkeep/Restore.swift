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
        let report: RestoreReport
        do {
            report = try keyring.restore(
                InputReader(reporting: input), opening: context.passwords.decryptionKeys(),
                replacingItems: arguments.has(.replaceItems))
        } catch OpenPGPError.wrongMessagePassword {
            throw Failure(
                .cannotDecrypt, "wrong password for this backup",
                hint: "It is the one chosen for 'cypher backup', not the store's passphrase.")
        }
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
