import CommandSupport
import Keyring
import Platform
import Primitives
import Sealing
import Terminal
import Vault

extension Command<Context> {
    static let storeCheck: Self = Command(
        name: "check",
        summary: "Authenticate everything in the store",
        details: """
            Reads every record and opens every sealed secret and vault item, and says what is hurt. It repairs \
            nothing. With no way to get the passphrase, the sealed secrets are authenticated but not opened.
            """,
        examples: [Example("After a crash or a disk error", "cypher store check")]
    ) { _, context in
        let damaged: [Part]
        do {
            damaged = try context.damagedParts()
        } catch SealingError.damaged(let part) where [.header, .protection, .catalog].contains(part) {
            damaged = [part]
        }
        guard !damaged.isEmpty else { return Console.error.note("The store is sound.") }
        throw Failure(
            .badData, "the store is damaged in \(damaged.count == 1 ? "one place" : "\(damaged.count) places")",
            choices: damaged.map { "\($0): \($0.consequence)" },
            hint: "Copy the store's folder somewhere safe. Then put back a sound copy of it, or let 'cypher store "
                + "recover' keep what can be read, or export what still opens, run 'cypher store reset', and restore "
                + "or import your keys.")
    }
}

extension Context {
    fileprivate func damagedParts() throws -> [Part] {
        guard let store = try keyring().session.store() else { throw SealingError.noStore }
        for file in [store.databaseFile, store.deviceSecretFile] where file.isShared && file.parent.isShared {
            Console.warning("other users may be able to read \(file). Run 'chmod -R go= \(file.parent)'.")
        }
        guard store.mode != nil else { return try store.check() }
        guard store.isPrivacyLocked || passphrases.isAtHand(for: store, asking: true) else {
            Console.note(
                "without the passphrase, the sealed secrets are authenticated but not opened, and the header is "
                    + "checked only against the device secret")
            return try store.check()
        }
        let damaged: [Part] = try store.check(with: keyring().session.authenticate(to: "check it"))
        return try damaged.isEmpty ? Vault(keyring().session).check() : damaged
    }
}

extension Part {
    fileprivate var consequence: String {
        switch self {
        case .deviceSecret, .header, .catalog: "nothing opens without it"
        case .protection: "it was changed without the passphrase, so no secret is opened or sealed"
        case .manifest where leadsToVaultKey, .rowList where leadsToVaultKey, .row where leadsToVaultKey:
            "no item of the vault opens without it"
        case .manifest: "none of its rows can be read"
        case .rowList: "the rows that it lists cannot be read"
        case .index: "some searches fail"
        case .row(let domain, _): domain.holdsSecrets ? "only a backup has that secret" : "the other rows are unharmed"
        case .strayRecords: "cypher did not write them, and nothing is lost"
        }
    }
}
