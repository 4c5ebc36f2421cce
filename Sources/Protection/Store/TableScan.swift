import Primitives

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
