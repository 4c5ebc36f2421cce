import Platform
import Primitives
import Store

// A store is made together with its first change, so a first command that fails or is killed leaves no store.
extension ProtectedStore {
    /// Makes a store without a mode that holds what `body` writes. Returns nil without running it if a store exists.
    package static func create<Result>(_ home: Home, _ body: (Transaction) throws -> Result) throws -> Result? {
        try create(home, prepare: { _ in }, filling: { transaction, _ in try body(transaction) })
    }

    /// Makes a store with a mode and the secrets that `body` seals. Returns nil without running it if a store exists.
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

    private static func create<Prepared, Result>(
        _ home: Home, prepare: (inout OpenedHeader) throws -> Prepared,
        filling body: (Transaction, Prepared) throws -> Result
    ) throws -> Result? {
        var result: Result?
        var deviceFile: Path?
        do {
            _ = try Database.open(in: home.storeFolder) { database in
                var opened = try OpenedHeader(in: .software)
                let prepared: Prepared = try prepare(&opened)
                let transaction = Transaction(
                    database: database, opened: opened, catalog: try Catalog(roots: opened.roots))
                result = .some(try body(transaction, prepared))
                try transaction.finish(savingHeader: true)
                deviceFile = DeviceSecret.file(id: opened.device.id, in: home)
                try opened.device.save(in: home)
            }
        } catch {
            let isWithoutStore: Bool? = try? Database.open(in: home.storeFolder) == nil
            if isWithoutStore == true { try? deviceFile?.remove() }
            throw error
        }
        return result
    }

    /// Erases the store, its device secret and its entry in the unlock cache, even if the store cannot be opened.
    ///
    /// Other stores may keep their device secrets in the same folder, so one is erased only if it authenticates the
    /// header that names it. Returns the files that were kept because nothing proves that they are this store's.
    @discardableResult
    package static func reset(_ home: Home) throws -> [Path] {
        _ = try? UnlockCache(of: home)?.drop()
        var named: [Path] = []
        var isAuthentic = false
        let linked = try Database.destroy(in: home.storeFolder) { database in
            guard let header = try? Header.load(from: database) else { return }
            named = [header.deviceID, header.retiredDeviceID].filter { !$0.isEmpty }
                .map { DeviceSecret.file(id: $0, in: home) }
            isAuthentic = header.isAuthentic(in: database, home: home)
        } didRemove: {
            for file in named where isAuthentic { try file.overwriteAndRemove() }
        }
        return [linked].compactMap { $0 } + named.filter { (try? $0.exists()) == true }
    }
}
