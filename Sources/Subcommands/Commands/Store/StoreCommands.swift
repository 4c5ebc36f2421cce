import CommandSupport
import Keyring
import Platform
import Sealing
import Terminal
import Vault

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

    private static let storeStatus: Self = Command(
        name: "status",
        summary: "Show how the store is protected, and where it is",
        details: """
            It never prompts, and needs neither the device secret nor the TPM. Under the privacy lock, the keys \
            without a backup are shown only once unlocked.
            """,
        examples: [Example("See which keys have no backup", "cypher store status")],
        options: [.json]
    ) { arguments, context in
        let status = try StoreStatus(context)
        try arguments.has(.json) ? Console.output.json(status.json) : Console.output.lines(status.lines)
        if !arguments.has(.json), status.store?.hasUnprovenRecoveryCode == true {
            Console.note(StoreSummary.unprovenCodeAdvice)
        }
        let devices: Path = status.home.deviceFolder
        if status.store == nil, (try? devices.entries())?.contains(where: { $0.hasSuffix(".secret") }) == true {
            Console.warning("\(devices) has a device secret, so there may have been a store: look for its folder")
        }
    }

    private static let storeCheck: Self = Command(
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
            damaged = try damagedParts(in: context.session(), context.passphrases)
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

    private static let storeReset: Self = Command(
        name: "reset",
        summary: "Erase the store, with every key in it",
        details: """
            Overwrites and removes the database and the device secret. It needs no passphrase, and works on a damaged \
            store. It does not revoke: others can go on encrypting to your keys.
            """,
        examples: [Example("Start again", "cypher store reset")]
    ) { _, context in
        let home = try context.home()
        guard try home.storeFolder.exists(), try !home.storeFolder.entries().isEmpty else {
            return Console.error.note("There is no store to erase.")
        }
        // A store that does not open is a common reason for a reset, so no error here may stop it.
        let isReadable = (try? context.session().store())?.isPrivacyLocked == false
        let keyring = isReadable ? try? context.keyring() : nil
        (try? keyring?.orphanedSecrets())?.warnOfLostCertificates()
        let unsaved: [StoredKey] = (try? keyring?.keysWithoutBackup()) ?? []
        let loss = "Every key, contact and vault item in it will be gone for good."
        try context.confirmTwice(
            "erase the store in \(home.storeFolder.text)",
            warning: unsaved.isEmpty ? loss : "\(unsaved.backupWarning) \(loss)", byTyping: "erase")
        for file in try ProtectedStore.reset(home) {
            Console.warning("\(file) stays, since it may belong to something else. If it does not, remove it.")
        }
        Console.error.note("The store is erased.")
    }
}

extension Keyring {
    func keysWithoutBackup() throws -> [StoredKey] { try keysWithSecrets().filter(\.isIrreplaceable) }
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

private struct StoreStatus {
    let home: Home
    let store: StoreSummary?
    var isUnlocked: Bool = false
    /// The keys with secrets, or nil if the privacy lock hides them or the store does not open.
    private var keys: [StoredKey]?
    private var withoutBackup: [StoredKey]? { keys?.filter(\.lacksBackup) }

    init(_ context: Context) throws {
        let session = try context.session()
        home = session.home
        let opened: ProtectedStore?
        do {
            opened = try session.store()
        } catch let error where error is TPMError || error is SystemError || Failure(error).status == .locked {
            let failure = Failure(error)
            Console.warning("\(failure.cause). What is shown is not authenticated. \(failure.hint ?? "")")
            store = try StoreSummary(unauthenticatedIn: home)
            return
        }
        let isReadable = opened.map(context.passphrases.canReadWithoutPrompt) ?? true
        if isReadable { keys = try context.keyring().keysWithSecrets() }
        store = opened?.summary
        isUnlocked = opened?.isUnlocked ?? false
    }

    var json: JSON {
        [
            "exists": JSON(store != nil),
            "mode": JSON(store?.mode?.rawValue),
            "enclave": JSON(store?.enclave.rawValue),
            "recoveryCode": JSON(store?.hasRecoveryCode ?? false),
            "privacyLock": JSON(store?.hasPrivacyLock ?? false),
            "unlocked": JSON(isUnlocked),
            "storeFolder": JSON(home.storeFolder.text),
            "deviceFolder": JSON(home.deviceFolder.text),
            "notBackedUp": withoutBackup.map { JSON($0.map(\.fingerprint.description)) } ?? .null,
            "inHardware": keys.map { JSON($0.flatMap(\.secretsInHardware).map(\.key.description)) } ?? .null,
        ]
    }

    var lines: [DisplayText] {
        guard let store else { return ["There is no store in \(home.storeFolder.text). 'cypher keygen' sets one up."] }
        var table = Terminal.Table()
        table.add("Mode", DisplayText(store.mode?.rawValue ?? "none yet, as there is no secret"))
        table.add("Enclave", DisplayText(store.enclave.rawValue))
        table.add("Recovery code", store.hasRecoveryCode ? "yes" : "none")
        table.add("Privacy lock", store.hasPrivacyLock ? "on" : "off")
        if store.mode == .standard { table.add("Unlocked", isUnlocked ? "yes" : "no") }
        table.add("Database", DisplayText(store.databaseFile.text))
        table.add("Device secret", DisplayText(store.deviceSecretFile.text))
        let unknown: DisplayText = store.hasPrivacyLock ? "hidden by the privacy lock" : "unknown"
        let unsaved: [DisplayText] = withoutBackup?.map { "\($0.fingerprint)  \($0.name)" } ?? [unknown]
        table.add("Not backed up", unsaved.first ?? "none")
        for key in unsaved.dropFirst() { table.add("", key) }
        let inHardware: [DisplayText] = (keys ?? []).flatMap { owner in
            owner.secretsInHardware.map {
                "\($0.key)  \(owner.name), \($0.place == .tpm ? "in" : "on") \($0.place)"
            }
        }
        for (index, key) in inHardware.enumerated() { table.add(index == 0 ? "Cannot be saved" : "", key) }
        return table.lines()
    }
}

private func damagedParts(in session: StoreSession, _ passphrases: Passphrases) throws -> [Part] {
    guard let store = try session.store() else { throw SealingError.noStore }
    for file in [store.databaseFile, store.deviceSecretFile] where file.isShared && file.parent.isShared {
        Console.warning("other users may be able to read \(file). Run 'chmod -R go= \(file.parent)'.")
    }
    guard store.mode != nil else { return try store.check() }
    guard store.isPrivacyLocked || passphrases.isAvailable(for: store, asking: true) else {
        Console.note(
            "without the passphrase, the sealed secrets are authenticated but not opened, and the header is "
                + "checked only against the device secret")
        return try store.check()
    }
    let damaged = try store.check(with: session.authenticate(to: "check it"))
    return try damaged.isEmpty ? Vault(session).check() : damaged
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
