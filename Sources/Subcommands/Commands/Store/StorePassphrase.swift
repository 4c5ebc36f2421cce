import Keyring
import Sealing
import Terminal

extension Command<Context> {
    static let storePassphrase: Self = Command(
        name: "passphrase",
        summary: "Change the store's passphrase",
        details: "Everything is encrypted again under new keys, wholly or not at all. The recovery code stays valid.",
        examples: [Example("Type the old one, then the new one", "cypher store passphrase")],
        options: [.newPassphraseFile]
    ) { _, context in
        let keyring: Keyring = try context.keyring()
        let mode: Mode = try keyring.session.protectedStore().mode
        guard mode.needsPassphrase else { throw SealingError.noPassphrase }
        let purpose: String = "change it"
        _ = try keyring.session.authenticateAnew(to: purpose)
        try keyring.session.reseal(as: context.passphrases.newProtection(mode, newRecoveryCode: false), to: purpose)
        Console.error.note("The passphrase is changed.")
    }
}
