import CSQLite
import Glibc
import Platform
import Primitives

package var sqliteVersion: String { String(cString: sqlite3_libversion()) }

/// One open SQLite file and its prepared statements.
final class SQLiteConnection {
    let file: Path
    private var handle: OpaquePointer?
    private var statements: [String: OpaquePointer] = [:]
    private var methods: UnsafeMutablePointer<cypher_sqlite_methods>?

    private static let timeoutMilliseconds: Int32 = 60_000

    /// Opens an existing file, read-only if it may not be written.
    init(_ file: Path) throws {
        self.file = file
        // A relative name could be taken for a URI.
        let name: String = file.text.hasPrefix("/") ? file.text : "./" + file.text
        try check(sqlite3_open_v2(name, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nil))
        sqlite3_busy_timeout(handle, Self.timeoutMilliseconds)
        // Whoever can write the file chooses its schema, so nothing in the schema may run.
        for option in [SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA] {
            try check(cypher_sqlite_switch(handle, option, 0))
        }
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        sqlite3_close(handle)
        methods?.deallocate()
    }

    /// Makes SQLite overwrite with zeros what it deletes, and the copies that it leaves behind when it moves a record.
    func eraseSecurely() throws {
        guard methods == nil else { return }
        try execute("PRAGMA secure_delete = ON; PRAGMA max_page_count = 200000000")
        methods = .allocate(capacity: 1)
        try check(cypher_sqlite_zero_gaps(handle, methods))
    }

    /// Whether a transaction is open. Some errors make SQLite roll it back by itself.
    var isInTransaction: Bool { sqlite3_get_autocommit(handle) == 0 }

    var isWritable: Bool { sqlite3_db_readonly(handle, "main") == 0 }

    /// The file with all links followed. SQLite keeps the journal beside this one.
    var resolvedFile: Path { sqlite3_db_filename(handle, "main").map { Path(String(cString: $0)) } ?? file }

    /// Runs statements that take no arguments.
    func execute(_ sql: String) throws { try check(sqlite3_exec(handle, sql, nil, nil, nil)) }

    /// Runs one statement, and returns the first column of its first row as bytes, if there is a row.
    @discardableResult
    func run(_ sql: String, _ arguments: Block...) throws -> Block? {
        let statement: OpaquePointer? = try prepared(sql)
        defer { sqlite3_reset(statement) }
        for (position, argument) in zip(Int32(1)..., arguments) {
            let transient = unsafeBitCast(-1, to: sqlite3_destructor_type.self)
            try argument.withPointer {
                try check(sqlite3_bind_blob64(statement, position, $0.start, UInt64($0.count), transient))
            }
        }
        return try step(statement) ? column(0, of: statement) : nil
    }

    /// Runs a statement that takes no arguments, and gives `visit` the columns of each row as bytes.
    func forEachRow(_ sql: String, _ visit: ([Block]) -> Void) throws {
        let statement: OpaquePointer? = try prepared(sql)
        defer { sqlite3_reset(statement) }
        while try step(statement) { visit((0..<sqlite3_column_count(statement)).map { column($0, of: statement) }) }
    }

    func text(_ sql: String) throws -> String {
        String(decoding: try run(sql) ?? [], as: UTF8.self)
    }

    func integer(_ sql: String) throws -> Int { Int(try text(sql)) ?? 0 }

    /// Returns whether there is another row.
    private func step(_ statement: OpaquePointer?) throws -> Bool {
        let status: Int32 = sqlite3_step(statement)
        if status != SQLITE_ROW, status != SQLITE_DONE { try check(status) }
        return status == SQLITE_ROW
    }

    private func column(_ position: Int32, of statement: OpaquePointer?) -> Block {
        guard let start = sqlite3_column_blob(statement, position) else { return [] }
        return Block(capacity: Int(sqlite3_column_bytes(statement, position))) { output in
            output.start.update(from: start.assumingMemoryBound(to: UInt8.self), count: output.count)
            return output.count
        }
    }

    private func prepared(_ sql: String) throws -> OpaquePointer? {
        if let statement = statements[sql] { return statement }
        var statement: OpaquePointer?
        try check(sqlite3_prepare_v2(handle, sql, -1, &statement, nil))
        statements[sql] = statement
        return statement
    }

    private func check(_ status: Int32) throws(StoreError) {
        switch status {
        case SQLITE_OK: return
        case SQLITE_BUSY: throw .busy(file)
        case SQLITE_READONLY: throw .readOnly(file)
        case SQLITE_FULL: throw .outOfSpace(file)
        // The statements are fixed, so one that does not fit the schema means that the schema has changed.
        case SQLITE_CORRUPT, SQLITE_NOTADB, SQLITE_ERROR, SQLITE_CONSTRAINT:
            throw .damaged(file, reason: String(cString: sqlite3_errstr(status)))
        default:
            let code: Int32 = sqlite3_system_errno(handle)
            if code == ENOSPC || code == EDQUOT { throw .outOfSpace(file) }
            let cause: String = code == 0 ? "" : " (\(SystemError("reach it", code: code)))"
            throw .failed(file, reason: String(cString: sqlite3_errstr(status)) + cause)
        }
    }
}

/// The reason why the database could not be used.
package enum StoreError: Error, Equatable, CustomStringConvertible {
    /// The file is missing, cut short or not what it should be.
    case damaged(Path, reason: String)
    /// cypher did not write this journal. The database itself may be intact.
    case foreignJournal(Path)
    /// A later release wrote the file, which has not been touched.
    case newerFormat(Path, version: Int)
    /// Another process did not release its lock in time.
    case busy(Path)
    case readOnly(Path)
    case outOfSpace(Path)
    /// The change was made, unlike after any other error, but a power cut may still undo it.
    case unconfirmed(Path)
    /// The system failed, and the reason is SQLite's message.
    case failed(Path, reason: String)

    package var description: String {
        switch self {
        case .damaged(let file, let reason): "the store's database \(file) is damaged: \(reason)"
        case .foreignJournal(let journal): "cypher did not write the store's journal, so remove \(journal)"
        case .newerFormat(let file, let version):
            "the store \(file) has format \(version), and this cypher reads up to \(Database.formatVersion)"
        case .busy(let file): "another process keeps the store \(file) locked"
        case .readOnly(let file): "the store \(file) is read-only"
        case .outOfSpace(let file): "there is no space left to write the store \(file)"
        case .unconfirmed(let file): "the store \(file) has been changed, but the disk did not confirm it"
        case .failed(let file, let reason): "cannot use the store \(file): \(reason)"
        }
    }
}

/// The places of the records, as a scan of the table finds them. The scan does not use SQLite's index, in which one
/// wrong bit can hide an intact record without any error.
struct TableScan {
    private struct Place {
        /// The row ID in decimal.
        let row: Block
        /// The record itself if damage to the table's order keeps the row ID from finding it, and otherwise empty.
        let body: Block
    }

    private static let query: String = """
        SELECT name, rowid,
            CASE WHEN name IS NOT (SELECT name FROM records WHERE rowid = passed.rowid) THEN body END
        FROM records AS passed NOT INDEXED ORDER BY rowid
        """

    private var places: [[UInt8]: Place] = [:]

    /// Reads up to the first bad page, and then from the end back to the last one. A write past a damaged index can
    /// leave two rows of one name, of which the later counts.
    init(of connection: SQLiteConnection) throws {
        do {
            try connection.forEachRow(Self.query) { places[[UInt8](revealing: $0[0])] = Place(row: $0[1], body: $0[2]) }
        } catch StoreError.damaged {
            var later: [([UInt8], Place)] = []
            do {
                try connection.forEachRow(Self.query + " DESC") {
                    later.append(([UInt8](revealing: $0[0]), Place(row: $0[1], body: $0[2])))
                }
            } catch StoreError.damaged {
                // What lies between two bad pages is left to the index.
            }
            places.merge(later.reversed()) { $1 }
        }
    }

    /// Returns the record, or nil if the scan did not find it.
    func record(_ name: [UInt8], in connection: SQLiteConnection) throws -> Block? {
        guard let place = places[name] else { return nil }
        guard place.body.isEmpty else { return place.body }
        return try connection.run("SELECT body FROM records WHERE rowid = CAST(? AS INTEGER)", place.row)
    }

    /// Forgets the place of a record that is being changed or removed.
    mutating func forget(_ name: [UInt8]) { places[name] = nil }
}
