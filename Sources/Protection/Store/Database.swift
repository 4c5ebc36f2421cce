import Glibc
import Platform
import Primitives

/// Named records in one SQLite file, changed all or nothing. It never learns what they hold.
/// Any number of processes may open it. One thread uses each `Database` at a time.
package final class Database {
    /// The version of everything in docs/store-format.md.
    package static let formatVersion: Int = 1
    /// "CYPH"
    private static let applicationID: Int = 0x4359_5048

    private static let table: String = "CREATE TABLE records (name BLOB PRIMARY KEY, body BLOB)"

    private let connection: Connection
    /// It lasts for one transaction.
    private var scan: TableScan?

    package var file: Path { connection.file }
    package var isWritable: Bool { connection.isWritable }

    private init(file: Path) throws {
        connection = try Connection(file)
        try connection.execute("PRAGMA cell_size_check = ON")
    }

    /// Nil if no database was ever made in `folder`. Creates nothing.
    package static func open(in folder: Path) throws -> Database? {
        let layout = Layout(folder: folder)
        // The mark is made last, so it is looked for first.
        let isMarked: Bool = try layout.mark.exists()
        if try layout.database.exists() { return try Database(file: layout.database) }
        if isMarked { throw StoreError.damaged(layout.database, reason: "the file is missing") }
        return nil
    }

    /// Opens the database, first making it if there is none. It gets its name only once `populate` has filled it,
    /// so an empty file is always damage. Of several processes that come at once, one runs `populate`.
    package static func open(in folder: Path, orCreate populate: (Database) throws -> Void) throws -> Database {
        if let database = try open(in: folder) { return database }
        try folder.makePrivateFolder()
        return try folder.withLock {
            if let database = try open(in: folder) { return database }
            let layout = Layout(folder: folder)
            try layout.eraseLeftovers()
            do {
                try create(layout.draft, populate)
                try layout.draft.move(to: layout.database)
            } catch {
                if try layout.database.exists() { throw StoreError.unconfirmed(layout.database) }
                try? layout.eraseLeftovers()
                throw error
            }
            layout.setMark()
            return try Database(file: layout.database)
        }
    }

    /// Overwrites and removes the database in `folder`, however damaged, but not one of a newer format. A crash leaves
    /// it whole or gone. `inspect` gets a last look, if it can still be read; `didRemove` runs once it is gone.
    ///
    /// A link is followed only to a readable database of cypher's that is not in another store's folder. Otherwise
    /// the link alone is removed, and the file that it led to is returned.
    package static func destroy(in folder: Path, inspect: (Database) -> Void, didRemove: () throws -> Void) throws
        -> Path?
    {
        guard try folder.exists() else { return nil }
        let layout = Layout(folder: folder)
        func remove() throws {
            try layout.mark.remove()
            try folder.synchronize()
            if try layout.database.linkTarget != nil || layout.database.exists() {
                try layout.database.move(to: layout.draft)
            }
        }
        return try folder.withLock {
            let target = layout.database.linkTarget
            let place = Layout(folder: target?.parent ?? folder)
            let isForeign = try place.folder.inodeLabel != folder.inodeLabel && place.mark.exists()
            var wasInspected = false
            do {
                if !isForeign, let database = try open(in: folder) {
                    try database.transaction("BEGIN EXCLUSIVE") {
                        inspect(database)
                        try remove()
                    }
                    wasInspected = true
                }
            } catch StoreError.damaged, StoreError.foreignJournal {
                // A damaged database is removed all the same, below.
            }
            if !wasInspected { try remove() }
            try didRemove()
            if wasInspected, let target { for file in [target] + target.sideFiles { try file.erase() } }
            try layout.eraseLeftovers()
            return try target?.exists() == true ? target : nil
        }
    }

    /// Erases the draft that an interrupted `replace` has left, and runs `body` while no process can start another.
    /// `inspect` gets a last look at the draft, if there is one.
    package func withoutDraft<Result>(inspect: (Database) -> Void, _ body: () throws -> Result) throws -> Result {
        try draft.parent.withLock {
            if !draft.isIrregular, let abandoned = try? Database(file: draft) { inspect(abandoned) }
            try draft.erase()
            return try body()
        }
    }

    /// Puts a new database, which `populate` fills, in the place of this one, and overwrites this one. `populate` may
    /// read this one, and no other process can change it meanwhile. A crash leaves the one or the other.
    /// `inspect` is that of `withoutDraft`.
    package func replace<Result>(inspect: (Database) -> Void, populate: (Database) throws -> Result) throws -> Result {
        let target = connection.resolvedFile
        return try withoutDraft(inspect: inspect) {
            try leaveWriteAheadLog()
            // Closing a descriptor of the file would drop SQLite's locks, so this one outlives the transaction.
            let old = try File(path: target.text, flags: O_WRONLY | O_NOFOLLOW)
            defer { extendLifetime(old) }
            return try transaction("BEGIN EXCLUSIVE") {
                let result: Result
                do {
                    result = try Self.create(draft, populate)
                    try draft.handOver(toOwnerOf: file.parent)
                    try draft.move(to: target)
                } catch {
                    if old.isUnlinked { throw StoreError.unconfirmed(file) }
                    try? draft.erase()
                    throw error
                }
                // A file that still has another name is a copy that the user has made.
                if old.isUnlinked { try? old.overwriteWithZeros() }
                return result
            }
        }
    }

    private static func create<Result>(_ file: Path, _ populate: (Database) throws -> Result) throws -> Result {
        // SQLite would make the file readable by everyone. It gives the journal the same permissions.
        _ = try File(path: file.text, flags: O_WRONLY | O_CREAT | O_EXCL)
        let database = try Database(file: file)
        try database.connection.execute(
            """
            PRAGMA journal_mode = MEMORY;
            PRAGMA secure_delete = ON;
            BEGIN;
            PRAGMA application_id = \(applicationID);
            PRAGMA user_version = \(formatVersion);
            \(table);
            """)
        let result = try populate(database)
        try database.connection.execute("COMMIT")
        try File(path: file.text).synchronize()
        return result
    }

    /// Runs `body` on a state that does not change meanwhile. Writers wait for it.
    package func read<Result>(_ body: () throws -> Result) throws -> Result {
        try transaction("BEGIN", body)
    }

    /// Runs `body` as the only writer. Its changes are on the disk when this returns, and undone if it throws.
    package func write<Result>(_ body: () throws -> Result) throws -> Result {
        try leaveWriteAheadLog()
        try connection.execute("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL")
        return try transaction("BEGIN IMMEDIATE") {
            try checkSchema()
            let result: Result = try body()
            Layout(folder: file.parent).setMark()
            try wiping(journal) { try commit() }
            return result
        }
    }

    /// From now on a large write stays in memory until its commit, and only then keeps readers waiting.
    package func favorReaders() throws { try connection.execute("PRAGMA cache_spill = OFF") }

    /// Goes through the table once. For the rest of the transaction, SQLite's index serves only for records that
    /// this did not come upon.
    package func scanTable() throws { scan = try TableScan(of: open) }

    package func record(_ name: [UInt8]) throws -> Block? {
        if let body = try scan?.record(name, in: open) { return body }
        do {
            return try open.run("SELECT body FROM records WHERE name = ?", Block(name))
        } catch StoreError.damaged where scan == nil {
            // Whoever has no recovery code must still be able to export past a bad page of the index.
            try scanTable()
            return try record(name)
        }
    }

    package func put(_ body: Block, as name: [UInt8]) throws {
        scan?.forget(name)
        try open.run("INSERT OR REPLACE INTO records VALUES (?, ?)", Block(name), body)
    }

    package func remove(_ name: [UInt8]) throws {
        scan?.forget(name)
        try open.run("DELETE FROM records WHERE name = ?", Block(name))
    }

    package func recordCount() throws -> Int {
        try open.integer("SELECT count(*) FROM records")
    }

    /// Checks the schema, and has SQLite go through its own structures.
    package func checkIntegrity() throws {
        try checkSchema()
        guard try open.text("PRAGMA integrity_check(1)") == "ok" else {
            throw StoreError.damaged(file, reason: "its pages do not fit together")
        }
    }

    /// The connection, as long as the transaction stands. Without one, each statement would commit by itself.
    private var open: Connection {
        get throws {
            guard connection.isInTransaction else { throw StoreError.failed(file, reason: "the transaction has ended") }
            return connection
        }
    }

    private var journal: Path { connection.resolvedFile.journal }
    private var draft: Path { Layout(folder: connection.resolvedFile.parent).draft }

    private func transaction<Result>(_ begin: String, _ body: () throws -> Result) throws -> Result {
        precondition(!connection.isInTransaction, "transactions do not nest")
        guard !journal.isForeignJournal else { throw StoreError.foreignJournal(journal) }
        defer { scan = nil }
        defer { if connection.isInTransaction { try? wiping(journal) { try connection.execute("ROLLBACK") } } }
        // The first read plays back the journal of a process that died.
        try wiping(journal) {
            try connection.execute(begin)
            try checkFormat()
        }
        return try body()
    }

    /// The removal of the journal is the commit, so the folder is synced after it. SQLite's own `synchronous = EXTRA`
    /// would fail on a file system that cannot sync folders.
    private func commit() throws {
        let hasChanges = try journal.exists()
        try connection.execute("COMMIT")
        do {
            if hasChanges { try journal.parent.synchronize() }
        } catch {
            throw StoreError.unconfirmed(file)
        }
    }

    /// Another program may have set WAL mode, in which old pages stay in a log that nothing overwrites.
    private func leaveWriteAheadLog() throws {
        guard try read({ try connection.text("PRAGMA journal_mode") }) == "wal" else { return }
        try wiping(connection.resolvedFile.writeAheadLog) {
            guard try connection.text("PRAGMA journal_mode = DELETE") == "delete" else { throw StoreError.busy(file) }
        }
    }

    /// A journal holds old pages, and SQLite only unlinks it. Held open during `step`, it can still be overwritten.
    private func wiping(_ sideFile: Path, during step: () throws -> Void) rethrows {
        let held = try? File(path: sideFile.text, flags: O_WRONLY | O_NOFOLLOW | O_NONBLOCK)
        try step()
        if let held, held.isUnlinked { try? held.overwriteWithZeros() }
    }

    /// A constraint or an index that someone has added could drop a change or keep old rows. Reading needs no such
    /// check, so the keys can still be taken out.
    private func checkSchema() throws {
        // The primary key's index has no text of its own.
        let schema = try open.text("SELECT count(*) || ' ' || group_concat(sql) FROM sqlite_master")
        guard schema == "2 \(Self.table)" else {
            throw StoreError.damaged(file, reason: "its schema is not the one that cypher made")
        }
    }

    private func checkFormat() throws {
        let version: Int = try connection.integer("PRAGMA user_version")
        guard try connection.integer("PRAGMA application_id") == Self.applicationID, version > 0 else {
            throw StoreError.damaged(file, reason: "the file is empty or was not made by cypher")
        }
        guard version <= Self.formatVersion else { throw StoreError.newerFormat(file, version: version) }
    }
}
