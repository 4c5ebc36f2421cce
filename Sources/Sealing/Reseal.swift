import Platform
import Primitives
import Store

/// What a reseal hands back.
package struct Resealed: Sendable {
    /// Opens the secrets as they are now.
    package let authentication: Authentication
    /// The new recovery code as text, if one was asked for. Nothing else holds it.
    package let recoveryCode: SecretBytes?
}

/// The one way in which a store's protection changes, whether by passphrase, mode, recovery code or recovery.
struct Reseal {
    /// The store as it is, and the means to open its secrets.
    struct Origin {
        let header: Header
        let catalog: Catalog
        let open: (_ id: [UInt8], SealedSecret) throws -> SecretBytes
    }

    struct Outcome {
        let binding: Binding
        let resealed: Resealed
    }

    let home: Home
    let database: Database
    let credentials: Credentials

    /// The new device secret is on the disk before the commit, and the old one goes after it. So whichever header a
    /// crash leaves finds its own.
    func run(from origin: () throws -> Origin) throws -> Outcome {
        let outcome: Outcome = try database.write { try rewrite(origin()) }
        outcome.binding.header.removeRetiredDeviceSecret(in: home)
        return outcome
    }

    private func rewrite(_ origin: Origin) throws -> Outcome {
        var binding: Binding = try Binding(in: origin.header.enclave, retiring: origin.header.deviceID)
        let authentication: Authentication = try binding.protect(
            with: credentials, recoveryKey: origin.header.recovery?.publicKey)
        let transaction: Transaction = Transaction(
            database: database, binding: binding, catalog: try origin.catalog.moved(under: binding.root))
        for domain in origin.catalog.domains where domain.holdsSecrets {
            for id in try transaction.keys(in: domain) {
                let secret: SecretBytes = try transaction.openSecret(id, in: domain) { try origin.open(id, $0) }
                try transaction.seal(secret, as: id, in: domain, with: authentication)
            }
        }
        try transaction.finish(savingHeader: true)
        try binding.device.save(in: home)
        return Outcome(
            binding: binding,
            resealed: Resealed(authentication: authentication, recoveryCode: credentials.recoveryCode?.text))
    }
}

extension ProtectedStore {
    /// Reseals the store for this device with nothing but its recovery code, as the user typed it.
    /// `choose` is told the mode that the store had. It runs once the code is known to be right, and may prompt.
    package static func recover(
        _ home: Home, code: SecretBytes, choosing choose: (Mode) throws -> Protection
    ) throws -> Resealed {
        guard let database = try Database.open(in: home.storeFolder) else { throw SealingError.noStore }
        let key: RecoveryKey = try RecoveryCode(typed: code).key()
        func origin() throws -> Reseal.Origin {
            let header: Header = try Header.load(from: database)
            guard let root = try header.recovery?.openRoot(with: key) else { throw SealingError.noRecoveryCode }
            return Reseal.Origin(header: header, catalog: try Catalog(from: database, header: header, root: root)) {
                try $1.open(id: $0, recoveryKey: key)
            }
        }
        guard let mode = try database.read(origin).header.gate?.mode else { throw SealingError.noMode }
        return try Reseal(home: home, database: database, credentials: Credentials(choose(mode)))
            .run(from: origin).resealed
    }
}

extension Header {
    /// Call it after a commit. It cannot fail the change that was committed: the next write tries again.
    func removeRetiredDeviceSecret(in home: Home) {
        let file: Path = DeviceSecret.file(id: retiredDeviceID, in: home)
        guard !retiredDeviceID.isEmpty, (try? file.exists()) == true else { return }
        // The process that committed may have died before that was durable.
        guard (try? home.storeFolder.synchronize()) != nil else { return }
        try? file.overwriteAndRemove()
    }
}
