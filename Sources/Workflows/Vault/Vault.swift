import Platform
import Primitives
import Sealing

/// Named notes and files, whose names and contents open as secret keys do. An expired item is a missing one.
///
/// Contents pass through a spool in both directions, so the store is never locked while a pipe or a user is waited
/// for. Keep one `Vault` for many calls: it unseals its key once.
package final class Vault {
    /// An item as a backup has it.
    package typealias Copy = (name: String, created: Time, expires: Time?, contents: any Source)

    /// A restore commits after this many bytes, so that it holds other processes up only briefly.
    private static let batchSize: Int = 64 << 20

    private let session: StoreSession
    private let clock: () -> Time
    private var unsealed: VaultKey?

    package init(_ session: StoreSession, clock: @escaping () -> Time = { .now }) {
        self.session = session
        self.clock = clock
    }

    /// Returns the items, in the order of their names' bytes.
    package func items() throws -> [VaultItem] {
        let items: [VaultItem]? = try read { snapshot, key in
            let now: Time = clock()
            return try snapshot.vaultRows().filter { $0.isLive(at: now) }.map { try key.open($0).item }
        }
        return (items ?? []).sorted { $0.name.utf8.lexicographicallyPrecedes($1.name.utf8) }
    }

    package func contains(_ name: String) throws -> Bool {
        try read { try $0.vaultID(named: name, under: $1, liveAt: clock()) } != nil
    }

    /// Opens an item. All of its contents have been authenticated when this returns.
    package func open(_ name: String) throws -> (item: VaultItem, contents: any Source) {
        let spool: any Spool = Resources.system.makeSpool()
        let item: VaultItem? = try read { snapshot, key in
            guard let id = try snapshot.vaultID(named: name, under: key, liveAt: clock()) else { return nil }
            let label: VaultKey.Label = try key.open(snapshot.vaultRow(id), named: name)
            try snapshot.copyContents(of: id, label, to: spool)
            return label.item
        }
        guard let item else { throw VaultError.noSuchItem(name) }
        return (item, try spool.replay())
    }

    /// Stores a new item. Its `lifetime`, in seconds, starts once the input has ended and the user has answered.
    @discardableResult
    package func put(_ name: String, from source: any Source, lifetime: Int?, replacing: Bool = false) throws
        -> VaultItem
    {
        try put(name, from: source, replacing: replacing) { now in
            (now, lifetime.map { now + min($0, VaultItem.times.upperBound.seconds) })
        }
    }

    /// Stores an item that has its times already.
    @discardableResult
    package func put(_ name: String, from source: any Source, created: Time, expires: Time?, replacing: Bool = false)
        throws -> VaultItem
    {
        try put(name, from: source, replacing: replacing) { _ in (created, expires) }
    }

    /// Stores the items that `next` gives, many to a transaction, so `next` must wait for no pipe and no user. Those
    /// that have expired are passed over. Returns how many were stored, and the names of those that were not because
    /// another item has their name.
    package func restore(replacing: Bool, _ next: () throws -> Copy?) throws -> (count: Int, takenNames: [String]) {
        func nextLive() throws -> Copy? {
            while let copy = try next() {
                if let expires = copy.expires, expires <= clock() { continue }
                return copy
            }
            return nil
        }
        var result: (count: Int, takenNames: [String]) = (0, [])
        var upcoming: Copy? = try nextLive()
        while upcoming != nil {
            try session.writeSecrets(to: "write to the vault") { transaction, authentication in
                let key: VaultKey = try currentKey(in: transaction, with: authentication)
                var written = 0
                while written < Self.batchSize, let copy = upcoming {
                    if !replacing, let id = try transaction.vaultID(named: copy.name, under: key, liveAt: clock()) {
                        if try !transaction.hasContents(of: copy, at: id, under: key) {
                            result.takenNames.append(copy.name)
                        }
                    } else {
                        let (size, contents) = try Self.spool(copy.contents)
                        let item = VaultItem(name: copy.name, size: size, created: copy.created, expires: copy.expires)
                        try transaction.put(item, from: contents, under: key)
                        result.count += 1
                        written += size
                    }
                    upcoming = try nextLive()
                }
            }
        }
        return result
    }

    package func delete(_ name: String) throws {
        guard try contains(name) else { throw VaultError.noSuchItem(name) }
        let authentication: Authentication = try authenticate()
        try session.write { transaction in
            guard let key = try key(in: transaction, with: authentication),
                let id = try transaction.vaultID(named: name, under: key)
            else { throw VaultError.noSuchItem(name) }
            try transaction.removeVaultItem(id)
        }
    }

    /// Erases those of these items that are there, all in one transaction.
    func delete(all names: [String]) throws {
        let authentication: Authentication = try authenticate()
        try session.write { transaction in
            guard let key = try key(in: transaction, with: authentication) else { return }
            try names.compactMap { try transaction.vaultID(named: $0, under: key) }.forEach(transaction.removeVaultItem)
        }
    }

    /// Erases the items that have expired, and returns how many. It needs no passphrase, and writes only if there
    /// are any. A damaged item is reported after the others have been dealt with.
    @discardableResult
    package func purge() throws -> Int {
        guard let store = try session.store() else { return 0 }
        let now: Time = clock()
        let rows: [Result<VaultRow, any Error>] = try store.read { snapshot in
            try snapshot.expiringVaultIDs().map { id in Result { try snapshot.vaultRow(id) } }
        }
        let expired: [[UInt8]] = rows.compactMap { try? $0.get() }.filter { !$0.isLive(at: now) }.map(\.id)
        if !expired.isEmpty { try store.write { try expired.forEach($0.removeVaultItem) } }
        for row in rows { _ = try row.get() }
        return expired.count
    }

    /// Opens every item under its own key, which the store's check has not got, and returns the damaged parts.
    package func check() throws -> [Part] {
        try read { snapshot, key in
            try snapshot.keys(in: .vaultItems).compactMap { id -> Part? in
                do {
                    let label: VaultKey.Label = try key.open(snapshot.vaultRow(id))
                    try snapshot.copyContents(of: id, label, to: DiscardingSink())
                    return try snapshot.vaultID(named: label.item.name, under: key) == id
                        ? nil : .row(.vaultItems, key: id)
                } catch SealingError.damaged(let part) {
                    return part
                }
            }
        } ?? []
    }

    private func put(
        _ name: String, from source: any Source, replacing: Bool, times: (Time) -> (created: Time, expires: Time?)
    ) throws -> VaultItem {
        try VaultItem.check(name: name)
        let (size, contents) = try Self.spool(source)
        return try session.writeSecrets(to: "write to the vault") { transaction, authentication in
            let now: Time = clock()
            let (created, expires) = times(now)
            let key: VaultKey = try currentKey(in: transaction, with: authentication)
            guard try replacing || transaction.vaultID(named: name, under: key, liveAt: now) == nil else {
                throw VaultError.nameTaken(name)
            }
            let item = VaultItem(name: name, size: size, created: created, expires: expires)
            try transaction.put(item, from: contents, under: key)
            return item
        }
    }

    private static func spool(_ source: any Source) throws -> (size: Int, contents: any Source) {
        let spool: any Spool = Resources.system.makeSpool()
        var size = 0
        while let block = try source.next() {
            size += block.count
            guard size <= VaultItem.sizeLimit else { throw VaultError.tooLarge }
            try spool.write(block)
        }
        return (size, try spool.replay())
    }

    /// Returns nil, without asking the user, if the vault is empty.
    private func read<Value>(_ body: (Snapshot, VaultKey) throws -> Value?) throws -> Value? {
        // Listing the items takes long, and is of no use once the user has been asked.
        let mayBeFilled: Bool =
            try unsealed != nil || session.store()?.read { try !$0.keys(in: .vaultItems).isEmpty } == true
        guard mayBeFilled else { return nil }
        let authentication: Authentication = try authenticate()
        return try session.read { snapshot in
            try key(in: snapshot, with: authentication).flatMap { try body(snapshot, $0) }
        }
    }

    private func authenticate() throws -> Authentication { try session.authenticate(to: "open the vault") }

    private func key(in snapshot: Snapshot, with authentication: Authentication) throws -> VaultKey? {
        guard let id = try snapshot.keys(in: .vaultKey).first else { return nil }
        if unsealed?.id != id {
            unsealed = try VaultKey(snapshot.unseal(id, in: .vaultKey, with: authentication), id: id)
        }
        return unsealed
    }

    /// Returns the key for new items. One from before the last reseal is replaced first, since an old copy of the store
    /// would give it up to the old passphrase. Only the labels are sealed again.
    private func currentKey(in transaction: Transaction, with authentication: Authentication) throws -> VaultKey {
        let old: VaultKey? = try key(in: transaction, with: authentication)
        if let old, old.id == transaction.generation { return old }
        let secret: SecretBytes = Random.secret(VaultKey.count)
        let new = try VaultKey(secret, id: transaction.generation)
        try transaction.sealVaultKey(secret, as: new.id, with: authentication)
        guard let old else { return new }
        for row in try transaction.vaultRows() { try transaction.save(old.open(row), as: row.id, under: new) }
        try transaction.removeSecret(old.id, in: .vaultKey)
        return new
    }
}

/// What the vault knows of a note or a file, apart from its contents.
package struct VaultItem: Equatable, Sendable {
    package static let sizeLimit: Int = 256 << 20
    /// The longest name, in bytes of UTF-8.
    package static let nameLimit: Int = 255
    /// The years 1970 to 9999, which are those that RFC 3339 can show.
    package static let times: ClosedRange<Time> = Time(seconds: 0)...Time(seconds: 253_402_300_799)

    package let name: String
    package let size: Int
    package let created: Time
    /// The first second in which the item is gone, or nil if it never expires.
    package let expires: Time?

    /// A name is one line that looks the same to everyone. Names are told apart by their bytes.
    package static func check(name: String) throws(VaultError) {
        guard !name.hasControls, (1...nameLimit).contains(name.utf8.count) else { throw .badName(name) }
    }
}

/// Why the vault refused. Names are as they came: escape them before showing them.
package enum VaultError: Error, Equatable, CustomStringConvertible {
    /// The item never was there, or it has been deleted, or it has expired.
    case noSuchItem(String)
    case nameTaken(String)
    case badName(String)
    case tooLarge
    case timeOutOfRange

    package var description: String {
        switch self {
        case .noSuchItem(let name): "the vault has no item '\(name)'"
        case .nameTaken(let name): "the vault already has an item '\(name)'"
        case .badName(let name): "'\(name)' cannot be the name of an item"
        case .tooLarge: "the input is larger than \(ByteCount(VaultItem.sizeLimit)), the most that a vault item holds"
        case .timeOutOfRange: "an item's times must lie in the years 1970 to 9999"
        }
    }
}
