import CommandSupport
import Keyring
import Platform
import Sealing
import Terminal

extension Command<Context> {
    static let storeStatus: Self = Command(
        name: "status",
        summary: "Show how the store is protected, and where it is",
        details: """
            It never prompts, and needs neither the device secret nor the TPM. Under the privacy lock, the keys \
            without a backup are shown only once unlocked.
            """,
        examples: [Example("See which keys have no backup", "cypher store status")],
        options: [.json]
    ) { arguments, context in
        let keyring: Keyring = try context.keyring()
        let status = try context.storeStatus(of: keyring)
        try arguments.has(.json) ? Console.output.json(status.json) : Console.output.lines(status.lines)
        if !arguments.has(.json), status.store?.hasUnprovenRecoveryCode == true {
            Console.note(StoreSummary.unprovenCodeAdvice)
        }
        let devices: Path = keyring.session.home.deviceFolder
        if status.store == nil, (try? devices.entries())?.contains(where: { $0.hasSuffix(".secret") }) == true {
            Console.warning("\(devices) has a device secret, so there may have been a store: look for its folder")
        }
    }
}

extension Context {
    fileprivate func storeStatus(of keyring: Keyring) throws -> StoreStatus {
        let store: ProtectedStore?
        do {
            store = try keyring.session.store()
        } catch let error where error is TPMError || error is SystemError || Failure(error).status == .locked {
            let failure = Failure(error)
            Console.warning("\(failure.cause). What is shown is not authenticated. \(failure.hint ?? "")")
            return StoreStatus(
                home: keyring.session.home, store: try StoreSummary(unauthenticatedIn: keyring.session.home))
        }
        let isHidden = store.map { $0.isPrivacyLocked && !passphrases.isAtHand(for: $0, asking: false) } ?? false
        let withoutBackup = isHidden ? nil : try keyring.keysWithoutBackup()
        return StoreStatus(
            home: keyring.session.home, store: store?.summary, isUnlocked: store?.isUnlocked ?? false,
            withoutBackup: withoutBackup)
    }
}

private struct StoreStatus {
    let home: Home
    let store: StoreSummary?
    var isUnlocked: Bool = false
    /// Nil where the privacy lock hides them, or the store does not open.
    var withoutBackup: [StoredKey]?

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
        ]
    }

    var lines: [DisplayText] {
        guard let store else {
            return ["There is no store in \(home.storeFolder.text). 'cypher keygen' sets one up."]
        }
        var table = Terminal.Table()
        table.add("Mode", DisplayText(store.mode?.rawValue ?? "none yet, as there is no secret"))
        table.add("Enclave", DisplayText(store.enclave.rawValue))
        table.add("Recovery code", store.hasRecoveryCode ? "yes" : "none")
        table.add("Privacy lock", store.hasPrivacyLock ? "on" : "off")
        if store.mode == .standard { table.add("Unlocked", isUnlocked ? "yes" : "no") }
        table.add("Database", DisplayText(store.databaseFile.text))
        table.add("Device secret", DisplayText(store.deviceSecretFile.text))
        let unknown: DisplayText = store.hasPrivacyLock ? "hidden by the privacy lock" : "unknown"
        let keys: [DisplayText] = withoutBackup?.map { "\($0.fingerprint)  \($0.name)" } ?? [unknown]
        table.add("Not backed up", keys.first ?? "none")
        for key in keys.dropFirst() { table.add("", key) }
        return table.lines()
    }
}
