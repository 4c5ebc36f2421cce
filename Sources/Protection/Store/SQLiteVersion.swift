import CSQLite

/// The version of the SQLite library in use.
package var sqliteVersion: String { String(cString: sqlite3_libversion()) }
