import Platform
import Primitives
import Store

/// A user's store, opened on its device: encrypted domains that need no prompt unless the privacy lock is on, and
/// sealed secrets that need an `Authentication`. docs/store-format.md describes what is on the disk.
///
/// Other processes are held up only during `read` and `write`, so prompts and long streams belong outside them.
/// One thread uses it at a time, and transactions do not nest.
package final class ProtectedStore {
    package let home: Home
    let database: Database
    /// From the header as the last transaction saw it.
    var binding: OpenedHeader
    /// What became of the attempt to give an untagged header its tag, if this process made one.
    package internal(set) var upgrade: Upgrade?

    package var summary: StoreSummary { StoreSummary(of: binding.header, in: database, home: home) }
    /// Nil until the store takes its first secret.
    package var mode: Mode? { binding.header.gate?.mode }
    package var hasRecoveryCode: Bool { summary.hasRecoveryCode }
    package var hasPrivacyLock: Bool { summary.hasPrivacyLock }
    /// The privacy lock keeps all but the always-open domains shut, until an authentication succeeds.
    package var isPrivacyLocked: Bool { binding.roots.covered == nil }
    package var enclave: EnclaveKind { binding.header.enclave }
    package var databaseFile: Path { database.file }
    package var deviceSecretFile: Path { DeviceSecret.file(id: binding.device.id, in: home) }

    private init(home: Home, database: Database) throws {
        self.home = home
        self.database = database
        // The device secret is read under the lock, since a reseal removes it right after its commit.
        binding = try database.read {
            let binding = try OpenedHeader(opening: Header.load(from: database), in: home)
            _ = try Catalog(from: database, header: binding.header, roots: binding.roots)
            return binding
        }
    }

    /// Nil if there is no store. Creates and changes nothing.
    package static func open(_ home: Home) throws -> ProtectedStore? {
        try Database.open(in: home.storeFolder).map { try ProtectedStore(home: home, database: $0) }
    }

    /// Opens the store, first making an empty one without a mode if there is none.
    package static func openOrCreate(_ home: Home) throws -> ProtectedStore {
        _ = try create(home) { _ in }
        guard let store = try open(home) else { throw SealingError.noStore }
        return store
    }

    /// Stretches and checks the passphrase, which the `device` mode ignores. No lock is held meanwhile.
    /// A header from a release that wrote no tag gets one here, and `upgrade` says how that went.
    package func authenticate(passphrase: SecretBytes?) throws -> Authentication {
        try read { _ in }
        let authentication = try binding.authenticate(passphrase: passphrase)
        guard let passphrase, binding.header.gate?.predatesTags == true, database.isWritable else {
            return authentication
        }
        return try addTag(passphrase: passphrase, from: authentication)
    }

    /// Checks an authentication that was kept, as `authenticate` does a passphrase.
    package func accept(_ authentication: Authentication) throws -> Authentication {
        try binding.accept(authentication)
    }

    package func read<Result>(_ body: (Snapshot) throws -> Result) throws -> Result {
        try database.read {
            let catalog: Catalog = try refresh()
            return try body(Snapshot(database: database, binding: binding, catalog: catalog))
        }
    }

    /// The changes are on the disk when this returns. If `body` throws, there are none.
    package func write<Result>(_ body: (Transaction) throws -> Result) throws -> Result {
        let result: Result = try database.write {
            let catalog: Catalog = try refresh()
            let transaction = Transaction(database: database, binding: binding, catalog: catalog)
            let result: Result = try body(transaction)
            try transaction.finish(savingHeader: false)
            return result
        }
        binding.header.removeRetiredDeviceSecret(in: home)
        return result
    }

    /// Gives the store its first mode, in one transaction with the first secrets, which `body` seals.
    ///
    /// If another process has chosen the same mode meanwhile, `body` runs under that one's set-up, which the
    /// passphrase must open, and no recovery code comes back. Another mode throws `modeAlreadyChosen`.
    package func write<Result>(
        settingUp protection: Protection, _ body: (Transaction, Authentication) throws -> Result
    ) throws -> (result: Result, recoveryCode: SecretBytes?) {
        let credentials = try Credentials(protection)
        if let result = try setUpIfFirst(credentials, body) { return (result, credentials.recoveryCode?.text) }
        if let mode, mode != protection.mode { throw SealingError.modeAlreadyChosen(mode) }
        let authentication: Authentication = try authenticate(passphrase: protection.passphrase)
        return (try write { try body($0, authentication) }, nil)
    }

    private func setUpIfFirst<Result>(
        _ credentials: Credentials, _ body: (Transaction, Authentication) throws -> Result
    ) throws -> Result? {
        let committed: (Result, OpenedHeader)? = try database.write {
            let catalog: Catalog = try refresh()
            guard mode == nil else { return nil }
            // Secrets come only with a gate, so this header has lost the one that it had.
            guard !catalog.domains.contains(where: \.holdsSecrets) else { throw SealingError.damaged(.protection) }
            var protected: OpenedHeader = binding
            let authentication: Authentication = try protected.protect(with: credentials)
            let transaction = Transaction(database: database, binding: protected, catalog: catalog)
            let result: Result = try body(transaction, authentication)
            try transaction.finish(savingHeader: true)
            return (result, protected)
        }
        guard let (result, protected) = committed else { return nil }
        binding = protected
        return result
    }

    /// Encrypts everything again under `protection`, with a new device secret, root, master keys and enclave keys.
    /// It happens wholly or not at all, and `authentication` ends with it. The enclave and the privacy lock stay as
    /// they are unless given; the `device` mode has no privacy lock.
    package func reseal(
        as protection: Protection, in enclave: EnclaveKind? = nil, privacyLock: Bool? = nil,
        with authentication: Authentication
    ) throws -> Resealed {
        guard !authentication.isCached else { throw SealingError.passphraseNeeded }
        guard privacyLock != true || protection.mode.needsPassphrase else { throw SealingError.noPassphrase }
        let credentials = try Credentials(
            protection, present: (binding.header.gate?.stretching, authentication.stretched))
        let reseal = Reseal(
            home: home, database: database, credentials: credentials, enclave: enclave, privacyLock: privacyLock)
        let outcome: Reseal.Outcome = try reseal.run {
            _ = try refresh()
            var origin = try Reseal.Origin(
                in: database, header: binding.header, root: binding.roots.root,
                code: binding.knownCode(with: authentication), open: binding.opener(with: authentication))
            origin.enclave = binding.enclave
            return origin
        }
        binding = outcome.binding
        return outcome.resealed
    }

    /// Catches up with what other processes have done to the header, and authenticates it.
    func refresh() throws -> Catalog {
        let header = try Header.load(from: database)
        let current: OpenedHeader =
            header.encoded == binding.header.encoded
            ? binding : try OpenedHeader(opening: header, in: home, after: binding.enclave)
        let catalog = try Catalog(from: database, header: header, roots: current.roots)
        binding = current
        return catalog
    }
}
