import CommandSupport
import Keyring
import Platform
import Sealing
import Terminal

extension Command<Context> {
    static let storeReset: Self = Command(
        name: "reset",
        summary: "Erase the store, with every key in it",
        details: """
            Overwrites and removes the database and the device secret. It needs no passphrase, and works on a damaged \
            store. It does not revoke: others can go on encrypting to your keys.
            """,
        examples: [Example("Start again", "cypher store reset")]
    ) { _, context in
        let home: Home = try context.home()
        guard try home.storeFolder.exists(), try !home.storeFolder.entries().isEmpty else {
            return Console.error.note("There is no store to erase.")
        }
        let keyring: Keyring? = context.openKeyring
        (try? keyring?.orphanedSecrets())?.warnOfLostCertificates()
        let unsaved: [StoredKey] = (try? keyring?.keysWithoutBackup()) ?? []
        let loss: String = "Every key, contact and vault item in it will be gone for good."
        try context.confirmTwice(
            "erase the store in \(home.storeFolder.text)",
            warning: unsaved.isEmpty ? loss : "\(unsaved.backupWarning) \(loss)", byTyping: "erase")
        for file in try ProtectedStore.reset(home) {
            Console.warning("\(file) stays, since it may belong to something else. If it does not, remove it.")
        }
        Console.error.note("The store is erased.")
    }
}

extension Context {
    /// Nil also where the store does not open, which is a common reason to reset it.
    fileprivate var openKeyring: Keyring? {
        guard let keyring = try? keyring(), (try? keyring.session.store())?.isPrivacyLocked == false else { return nil }
        return keyring
    }
}
