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
        try context.confirmTwice(
            "erase the store in \(home.storeFolder.text.escapedForDisplay)",
            warning: [context.backupWarning, "Every key, contact and vault item in it will be gone for good."]
                .compactMap { $0 }.joined(separator: " "),
            byTyping: "erase")
        try ProtectedStore.reset(home)
        Console.error.note("The store is erased.")
    }
}

extension Context {
    /// Nil also where the store does not open, which is a common reason to reset it.
    fileprivate var backupWarning: String? {
        guard let keyring = try? keyring(), (try? keyring.store())?.isShut == false,
            let keys = try? keyring.keysWithoutBackup(), !keys.isEmpty
        else { return nil }
        return keys.backupWarning
    }
}
