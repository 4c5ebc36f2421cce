import Keyring
import Sealing
import Terminal

extension Command<Context> {
    static let store: Self = Command(
        name: "store",
        summary: "Look after the store that holds your keys",
        examples: [
            Example("See how it is protected", "cypher store status"),
            Example("Set a new passphrase with the recovery code", "cypher store recover"),
        ],
        subcommands: [
            .storeStatus, .storeCheck, .storePassphrase, .storeMode, .storeRecoveryCode, .storeRecover, .storeEnclave,
            .storeReset,
        ],
        section: Section.store
    )
}

extension StoreSession {
    /// The store and its mode, for commands that need it to have one.
    func protectedStore() throws -> (store: ProtectedStore, mode: Mode) {
        guard let store = try store() else { throw SealingError.noStore }
        guard let mode = store.mode else { throw SealingError.noMode }
        return (store, mode)
    }

}

extension Keyring {
    func keysWithoutBackup() throws -> [StoredKey] {
        try ownKeys().filter { !$0.isBackedUp }
    }
}

extension StoreSummary {
    static let unprovenCodeAdvice: DisplayText =
        "the store's recovery key comes from an earlier cypher, which would not have noticed if it was replaced. "
        + "'cypher store recovery-code' makes a code that is safe from that."
}

extension [StoredKey] {
    /// A sentence about keys that have no backup.
    var backupWarning: String {
        "\(count == 1 ? "One key has" : "\(count) keys have") never been backed up: "
            + map { "\($0.fingerprint) of \($0.name)" }.joined(separator: ", ") + "."
    }
}
