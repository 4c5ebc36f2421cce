import Platform
import Primitives
import Store

// A store comes into being together with its first change. So a first command that fails or is killed leaves none.
extension ProtectedStore {
    /// Makes a store without a mode that holds what `body` writes. Nil, and `body` does not run, if there is one.
    package static func create<Result>(_ home: Home, _ body: (Transaction) throws -> Result) throws -> Result? {
        try create(home) { _ in
        } filling: { transaction, _ in
            try body(transaction)
        }
    }

    /// The same with a mode, and the first secrets.
    package static func create<Result>(
        _ home: Home, as protection: Protection, _ body: (Transaction, Authentication) throws -> Result
    ) throws -> (result: Result, recoveryCode: SecretBytes?)? {
        let credentials = try Credentials(protection)
        return try create(home) {
            try $0.protect(with: credentials)
        } filling: { transaction, authentication in
            (result: try body(transaction, authentication), recoveryCode: credentials.recoveryCode?.text)
        }
    }

    private static func create<Proof, Result>(
        _ home: Home, prepare: (inout OpenedHeader) throws -> Proof, filling body: (Transaction, Proof) throws -> Result
    ) throws -> Result? {
        var result: Result?
        var deviceFile: Path?
        do {
            _ = try Database.open(in: home.storeFolder) { database in
                var binding = try OpenedHeader(in: .software)
                let proof: Proof = try prepare(&binding)
                let transaction = Transaction(
                    database: database, binding: binding, catalog: try Catalog(roots: binding.roots))
                result = .some(try body(transaction, proof))
                try transaction.finish(savingHeader: true)
                deviceFile = DeviceSecret.file(id: binding.device.id, in: home)
                try binding.device.save(in: home)
            }
        } catch {
            let isWithoutStore: Bool? = try? Database.open(in: home.storeFolder) == nil
            if isWithoutStore == true { try? deviceFile?.remove() }
            throw error
        }
        return result
    }
}
