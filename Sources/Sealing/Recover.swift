import Primitives
import Store

extension ProtectedStore {
    /// Reseals the store for this device with nothing but its recovery code, as the user typed it.
    ///
    /// `choose` is told the mode that the store had. It runs once the code is known to be right. If the TPM cannot
    /// take the store, `leaveTPM` is told why: it throws, or returns to go on in software. Both may prompt.
    package static func recover(
        _ home: Home, code: SecretBytes, into enclave: EnclaveKind? = nil, choosing choose: (Mode) throws -> Protection,
        leavingTPM leaveTPM: (TPMError) throws -> Void = { throw $0 }
    ) throws -> Resealed {
        guard let database = try Database.open(in: home.storeFolder) else { throw SealingError.noStore }
        let key: RecoveryKey = try RecoveryCode(typed: code).key()
        func origin() throws -> Reseal.Origin {
            let header: Header = try Header.load(from: database)
            guard let root = try header.recovery?.openRoot(with: key) else { throw SealingError.noRecoveryCode }
            return try Reseal.Origin(in: database, header: header, root: root, enclave: nil) {
                try $1.open(id: $0, recoveryKey: key)
            }
        }
        guard let mode = try database.read(origin).header.gate?.mode else { throw SealingError.noMode }
        var reseal: Reseal = Reseal(
            home: home, database: database, credentials: try Credentials(choose(mode)), enclave: enclave)
        do {
            return try reseal.run(from: origin).resealed
        } catch let error as TPMError {
            try leaveTPM(error)
            reseal.enclave = .software
            return try reseal.run(from: origin).resealed
        }
    }
}
