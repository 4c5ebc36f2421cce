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

/// The one way in which a store's protection changes, whether by passphrase, mode, recovery code, enclave, privacy
/// lock or recovery. No key of the store survives it, so what opened an older copy opens nothing in the new one.
struct Reseal {
    /// The store as it is, and the means to open its secrets.
    struct Origin {
        let header: Header
        let catalog: Catalog
        /// Nil in a recovery, which does without it.
        let enclave: (any Enclave)?
        let open: SealedSecret.Opener

        init(
            in database: Database, header: Header, root: SecretBytes, enclave: (any Enclave)?,
            open: @escaping SealedSecret.Opener
        ) throws {
            catalog = try Catalog(from: database, header: header, roots: header.roots(root, opening: open))
            (self.header, self.enclave, self.open) = (header, enclave, open)
        }
    }

    struct Outcome {
        let binding: Binding
        let resealed: Resealed
    }

    let home: Home
    let database: Database
    let credentials: Credentials
    /// Nil leaves either as it is.
    var enclave: EnclaveKind?
    var privacyLock: Bool?

    /// The new device secret is on the disk before the commit, and the old one goes after it. So whichever header a
    /// crash leaves finds its own.
    func run(from origin: () throws -> Origin) throws -> Outcome {
        let outcome: Outcome = try database.write { try rewrite(origin()) }
        // An entry that stays belongs to the old gate, and opens nothing in the store.
        _ = try? UnlockCache(of: home)?.drop()
        outcome.binding.header.removeRetiredDeviceSecret(in: home)
        return outcome
    }

    private func rewrite(_ origin: Origin) throws -> Outcome {
        // The header is about to forget the device secret that an interrupted reseal left behind.
        origin.header.removeRetiredDeviceSecret(in: home)
        var binding: Binding = try Binding(
            in: enclave ?? origin.header.enclave, retiring: origin.header.deviceID, after: origin.enclave)
        let authentication: Authentication = try binding.protect(
            with: credentials, recoveryKey: origin.header.recovery?.publicKey)
        try binding.tryKeys(with: authentication)
        if privacyLock ?? (origin.header.lock != nil), credentials.mode.needsPassphrase {
            try binding.addLock(with: authentication)
        }
        let transaction: Transaction = Transaction(
            database: database, binding: binding, catalog: try Catalog(roots: binding.roots))
        for domain in origin.catalog.domains { try move(domain, from: origin, into: transaction, with: authentication) }
        try transaction.finish(savingHeader: true)
        try binding.device.save(in: home)
        return Outcome(
            binding: binding,
            resealed: Resealed(authentication: authentication, recoveryCode: credentials.recoveryCode?.text))
    }

    private func move(
        _ domain: Domain, from origin: Origin, into transaction: Transaction, with authentication: Authentication
    ) throws {
        // A recovery is the last way to the secret keys, so a damaged contact must not stop it.
        if origin.enclave == nil, !domain.holdsSecrets, try isDamaged(domain, in: origin.catalog) {
            return try transaction.catalog.adopt(domain, from: origin.catalog)
        }
        let successor: Table = try transaction.writableTable(domain, succeeding: origin.catalog)
        try origin.catalog.open(domain, in: database)?.move(to: successor) { id, row in
            guard domain.holdsSecrets else { return row }
            let secret: SecretBytes = try reading(.row(domain, key: id)) {
                try origin.open(id, SealedSecret(decoding: row))
            }
            return Block(try transaction.binding.seal(secret, as: id, with: authentication).encoded)
        }
    }

    private func isDamaged(_ domain: Domain, in catalog: Catalog) throws -> Bool {
        var findings: Findings = Findings()
        let table: Table? = try findings.record { try catalog.open(domain, in: database) }
        try table?.check(into: &findings) { _ = try table?.value(for: $0) }
        return !findings.damaged.isEmpty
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
