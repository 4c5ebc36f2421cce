/// Rows whose columns line up. Cells may be styled.
package struct Table {
    private var rows: [[DisplayText]]

    package init(_ rows: [[DisplayText]] = []) { self.rows = rows }

    package mutating func add(_ cells: DisplayText...) { rows.append(cells) }

    /// Two spaces part the columns, and no line ends in one.
    package func lines(indent: Int = 0) -> [DisplayText] {
        var widths: [Int] = Array(repeating: 0, count: rows.map(\.count).max() ?? 0)
        for row in rows {
            for (column, cell) in row.enumerated() { widths[column] = max(widths[column], cell.string.displayWidth) }
        }
        return rows.map { row in
            guard let last = row.lastIndex(where: { !$0.isEmpty }) else { return "" }
            let cells: [DisplayText] = zip(row[..<last], widths).map { $0.padded(to: $1 + 2) }
            return DisplayText("").padded(to: indent) + cells.joined(separator: "") + row[last]
        }
    }
}
