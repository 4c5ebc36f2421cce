import Platform
import Store

extension ProtectedStore {
    /// Erases the store, its device secret and its entry in the unlock cache. It need not open.
    ///
    /// Other stores may keep their device secrets in the same folder. So if the header is too damaged to name this
    /// one's, none is removed.
    package static func reset(_ home: Home) throws {
        _ = try? UnlockCache(of: home)?.drop()
        var header: Header?
        try Database.destroy(in: home.storeFolder) { database in
            header = try? Header.load(from: database)
        } didRemove: {
            for case let id? in [header?.deviceID, header?.retiredDeviceID] where !id.isEmpty {
                try DeviceSecret.file(id: id, in: home).overwriteAndRemove()
            }
        }
    }
}
