extension String {
    /// The name that this is most likely a slip for: the shortest that it begins, or else one a few keystrokes away.
    package func nearest(among names: [String]) -> String? {
        let typed: [UInt8] = Array(lowercased().utf8)
        let completions: [String] = typed.count < 3 ? [] : names.filter { $0.utf8.starts(with: typed) }
        if let completion = completions.min(by: { $0.count < $1.count }) { return completion }
        let tolerance: Int = Swift.min(3, (typed.count + 1) / 3)
        return names.filter { abs($0.utf8.count - typed.count) <= tolerance }
            .map { (name: $0, distance: editDistance(typed, Array($0.utf8))) }
            .filter { $0.distance <= tolerance }
            .min { $0.distance < $1.distance }?.name
    }
}

/// How many insertions, deletions, replacements and swaps of neighbours turn one into the other.
private func editDistance(_ left: [UInt8], _ right: [UInt8]) -> Int {
    var rows: [[Int]] = [Array(0...right.count)]
    for (row, ours) in left.enumerated() {
        var costs: [Int] = [row + 1]
        for (column, theirs) in right.enumerated() {
            var cost: Int = min(rows[row][column + 1] + 1, costs[column] + 1)
            cost = min(cost, rows[row][column] + (ours == theirs ? 0 : 1))
            if row > 0, column > 0, ours == right[column - 1], theirs == left[row - 1] {
                cost = min(cost, rows[row - 1][column - 1] + 1)
            }
            costs.append(cost)
        }
        rows.append(costs)
    }
    return rows[left.count][right.count]
}
