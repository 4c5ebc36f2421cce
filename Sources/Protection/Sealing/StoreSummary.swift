import Platform
import Store

/// What a store's header says about its protection.
package struct StoreSummary: Sendable {
    /// Nil until the store takes its first secret.
    package let mode: Mode?
    package let enclave: EnclaveKind
    package let hasRecoveryCode: Bool
    /// The recovery key came from a release that did not authenticate it, and no code has confirmed it since.
    package let hasUnprovenRecoveryCode: Bool
    package let hasPrivacyLock: Bool
    package let databaseFile: Path
    package let deviceSecretFile: Path

    init(of header: Header, in database: Database, home: Home) {
        mode = header.gate?.mode
        enclave = header.enclave
        hasRecoveryCode = header.recoveryKey != nil
        hasUnprovenRecoveryCode = hasRecoveryCode && header.proof.isEmpty
        hasPrivacyLock = header.lock != nil
        databaseFile = database.file
        deviceSecretFile = DeviceSecret.file(id: header.deviceID, in: home)
    }

    /// Reads the header of a store that need not open, so nothing in it is authenticated. Nil if there is no store.
    package init?(unauthenticatedIn home: Home) throws {
        guard let database = try Database.open(in: home.storeFolder) else { return nil }
        self.init(of: try database.read { try Header.load(from: database) }, in: database, home: home)
    }
}
