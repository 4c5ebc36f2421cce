import Platform
import Primitives
import Store

/// What a reseal hands back.
package struct Resealed: Sendable {
    /// Opens the secrets as they are now.
    package let authentication: Authentication
    /// The new recovery code as text, if one was asked for. Nothing else holds it.
    package let recoveryCode: SecretBytes?
    /// The damaged parts that a recovery had to leave behind.
    package let lost: [Part]
}

/// The one way in which a store's protection changes, whether by passphrase, mode, recovery code, enclave, privacy
/// lock or recovery. No key of the store survives it, so what opened an older copy opens nothing in the new one.
struct Reseal {
    /// The store as it is, and the means to open its secrets.
    struct Origin {
        let header: Header
        let catalog: Catalog
        let code: KnownCode?
        let open: SealedSecret.Opener
        /// The enclave that is in use, if any. A recovery does without it.
        var enclave: (any Enclave)?
        /// Whether the device secrets that the header names are known to be this store's, and so may be erased.
        var ownsDeviceSecrets: Bool = true

        init(
            in database: Database, header: Header, root: SecretBytes, code: KnownCode?,
            open: @escaping SealedSecret.Opener
        ) throws {
            catalog = try Catalog(from: database, header: header, roots: header.roots(root, opening: open))
            (self.header, self.code, self.open) = (header, code, open)
        }

        /// What becomes of a row of `domain` in the new store. A secret is sealed again, and other rows stay the same.
        func renewer(of domain: Domain, in transaction: Transaction, with authentication: Authentication)
            -> (_ key: [UInt8], _ row: Block) throws -> Block
        {
            { id, row in
                guard domain.holdsSecrets else { return row }
                let secret = try reading(.row(domain, key: id)) { try open(id, SealedSecret(decoding: row)) }
                return Block(try transaction.binding.seal(secret, as: id, with: authentication).encoded)
            }
        }
    }

    struct Outcome {
        let binding: OpenedHeader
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
        let outcome = try database.withoutDraft {
            removeDeviceSecret(of: $0, succeeding: origin)
        } _: {
            try database.write { try rewriteInPlace(origin()) }
        }
        return finish(outcome)
    }

    private func rewriteInPlace(_ origin: Origin) throws -> Outcome {
        try rewrite(origin, into: database) { transaction, authentication in
            for domain in origin.catalog.domains {
                let successor = try transaction.writableTable(domain, succeeding: origin.catalog)
                let renew = origin.renewer(of: domain, in: transaction, with: authentication)
                try origin.catalog.open(domain, in: database)?.move(to: successor, renew: renew)
            }
            return []
        }
    }

    /// Removes the device secret of a draft that was to replace this store, and never did.
    ///
    /// The draft must be authentic, or it could name the secret of any store. And the secret that it would have
    /// retired must still be there, or this folder may be a copy of one in which the draft has become the store.
    func removeDeviceSecret(of draft: Database, succeeding origin: () throws -> Origin) {
        try? draft.read {
            let (header, origin) = (try Header.load(from: draft), try database.read(origin))
            guard origin.ownsDeviceSecrets, header.retiredDeviceID == origin.header.deviceID,
                try DeviceSecret.file(id: header.retiredDeviceID, in: home).exists(),
                header.isAuthentic(in: draft, home: home, after: origin.enclave)
            else { return }
            try DeviceSecret.file(id: header.deviceID, in: home).overwriteAndRemove()
        }
    }

    func finish(_ outcome: Outcome) -> Outcome {
        // An entry that stays belongs to the old header, and opens nothing in the store.
        _ = try? UnlockCache(of: home)?.drop()
        outcome.binding.header.removeRetiredDeviceSecret(in: home)
        return outcome
    }

    /// Makes the new keys and the new header. `fill` brings the rows over, and returns the parts that it has lost.
    func rewrite(_ origin: Origin, into destination: Database, fill: (Transaction, Authentication) throws -> [Part])
        throws -> Outcome
    {
        // The header is about to forget the device secret that an interrupted reseal left behind.
        if origin.ownsDeviceSecrets { origin.header.removeRetiredDeviceSecret(in: home) }
        var binding = try OpenedHeader(
            in: enclave ?? origin.header.enclave, retiring: origin.ownsDeviceSecrets ? origin.header.deviceID : [],
            after: origin.enclave)
        let authentication = try binding.protect(
            with: credentials, keeping: origin.code, privacyLock: privacyLock ?? (origin.header.lock != nil))
        try binding.tryKeys(with: authentication)
        let transaction = Transaction(
            database: destination, binding: binding, catalog: try Catalog(roots: binding.roots))
        let lost = try fill(transaction, authentication)
        try transaction.finish(savingHeader: true)
        try binding.device.save(in: home)
        return Outcome(
            binding: binding,
            resealed: Resealed(authentication: authentication, recoveryCode: credentials.recoveryCode?.text, lost: lost)
        )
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
