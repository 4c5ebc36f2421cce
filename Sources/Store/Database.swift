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

    private let connection: Connection

    package var file: Path { connection.file }

    private init(file: Path) throws {
        connection = try Connection(file)
        try connection.execute("PRAGMA cell_size_check = ON")
    }

    /// Nil if no database was ever made in `folder`. Creates nothing.
    package static func open(in folder: Path) throws -> Database? {
        let layout: Layout = Layout(folder: folder)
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
            let layout: Layout = Layout(folder: folder)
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
    package static func destroy(in folder: Path, inspect: (Database) -> Void, didRemove: () throws -> Void) throws {
        guard try folder.exists() else { return }
        let layout: Layout = Layout(folder: folder)
        func remove() throws {
            try layout.mark.remove()
            try folder.synchronize()
            if try layout.database.exists() { try layout.database.move(to: layout.draft) }
        }
        try folder.withLock {
            do {
                if let database = try open(in: folder) {
                    try database.transaction("BEGIN EXCLUSIVE") {
                        inspect(database)
                        try remove()
                    }
                }
            } catch StoreError.damaged {
                try remove()
            }
            try didRemove()
            try layout.eraseLeftovers()
        }
    }

    private static func create(_ file: Path, _ populate: (Database) throws -> Void) throws {
        // SQLite would make the file readable by everyone. It gives the journal the same permissions.
        _ = try File(path: file.text, flags: O_WRONLY | O_CREAT | O_EXCL)
        let database: Database = try Database(file: file)
        try database.connection.execute(
            """
            PRAGMA journal_mode = MEMORY;
            PRAGMA secure_delete = ON;
            BEGIN;
            PRAGMA application_id = \(applicationID);
            PRAGMA user_version = \(formatVersion);
            CREATE TABLE records (name BLOB PRIMARY KEY, body BLOB);
            """)
        try populate(database)
        try database.connection.execute("COMMIT")
        try file.synchronize()
    }

    /// Runs `body` on a state that does not change meanwhile. Writers wait for it.
    package func read<Result>(_ body: () throws -> Result) throws -> Result {
        try transaction("BEGIN", body)
    }

    /// Runs `body` as the only writer. Its changes are on the disk when this returns, and undone if it throws.
    package func write<Result>(_ body: () throws -> Result) throws -> Result {
        // EXTRA also syncs the removal of the journal, which is the commit.
        try connection.execute("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA")
        return try transaction("BEGIN IMMEDIATE") {
            let result: Result = try body()
            Layout(folder: file.parent).setMark()
            try wipingJournal { try connection.execute("COMMIT") }
            return result
        }
    }

    /// From now on a large write stays in memory until its commit, and only then keeps readers waiting.
    package func favorReaders() throws { try connection.execute("PRAGMA cache_spill = OFF") }

    package func record(_ name: [UInt8]) throws -> Block? {
        try open.run("SELECT body FROM records WHERE name = ?", Block(name))
    }

    package func put(_ body: Block, as name: [UInt8]) throws {
        try open.run("INSERT OR REPLACE INTO records VALUES (?, ?)", Block(name), body)
    }

    package func remove(_ name: [UInt8]) throws {
        try open.run("DELETE FROM records WHERE name = ?", Block(name))
    }

    package func recordCount() throws -> Int {
        try open.integer("SELECT count(*) FROM records")
    }

    /// Has SQLite go through its own structures.
    package func checkIntegrity() throws {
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

    private func transaction<Result>(_ begin: String, _ body: () throws -> Result) throws -> Result {
        precondition(!connection.isInTransaction, "transactions do not nest")
        defer { if connection.isInTransaction { try? wipingJournal { try connection.execute("ROLLBACK") } } }
        // The first read plays back the journal of a process that died.
        try wipingJournal {
            try connection.execute(begin)
            try checkFormat()
        }
        return try body()
    }

    /// The journal holds old pages, and SQLite only unlinks it. Held open meanwhile, it can still be overwritten.
    private func wipingJournal(_ step: () throws -> Void) rethrows {
        let journal: File? = try? File(path: file.journal.text, flags: O_WRONLY | O_NOFOLLOW)
        try step()
        if let journal, journal.isUnlinked { try? journal.overwriteWithZeros() }
    }

    private func checkFormat() throws {
        let version: Int = try connection.integer("PRAGMA user_version")
        guard try connection.integer("PRAGMA application_id") == Self.applicationID, version > 0 else {
            throw StoreError.damaged(file, reason: "the file is empty or was not made by cypher")
        }
        guard version <= Self.formatVersion else { throw StoreError.newerFormat(file, version: version) }
    }
}

/// The files in a store's folder.
private struct Layout {
    let folder: Path

    var database: Path { folder / "store.db" }
    var draft: Path { folder / "store.draft" }
    /// An empty file that tells a lost database from one that was never made.
    var mark: Path { folder / "store.mark" }

    /// Every write calls it, in case a crash or a full disk came between the database and its mark.
    func setMark() {
        guard (try? !mark.exists() && database.exists()) == true else { return }
        _ = try? File(path: mark.text, flags: O_WRONLY | O_CREAT)
    }

    /// What a process leaves that dies while it makes or destroys the database.
    func eraseLeftovers() throws {
        for leftover in [draft, draft.journal, database.journal] { try leftover.overwriteAndRemove() }
    }
}

extension Path {
    fileprivate var journal: Path { Path(text + "-journal") }
}

extension File {
    fileprivate var isUnlinked: Bool {
        var status: stat = stat()
        return fstat(descriptor, &status) == 0 && status.st_nlink == 0
    }
}
