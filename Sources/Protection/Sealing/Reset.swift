import Platform
import Store

extension ProtectedStore {
    /// Erases the store, its device secret and its entry in the unlock cache. It need not open.
    ///
    /// Other stores may keep their device secrets in the same folder. So one is erased only if it authenticates the
    /// header that names it. Returns the files that may have been the store's, and that stay for want of such proof.
    @discardableResult
    package static func reset(_ home: Home) throws -> [Path] {
        _ = try? UnlockCache(of: home)?.drop()
        var (named, isAuthentic): ([Path], Bool) = ([], false)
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

extension Header {
    /// Whether the device secret that this header names opens the root, and the root a catalog that is bound to it.
    func isAuthentic(in database: Database, home: Home, after former: (any Enclave)? = nil) -> Bool {
        (try? Catalog(from: database, header: self, roots: OpenedHeader(opening: self, in: home, after: former).roots))
            != nil
    }
}
