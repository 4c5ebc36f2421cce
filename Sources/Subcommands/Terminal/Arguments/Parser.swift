/// Reads a command line by the conventions of `getopt_long`, except that names are never abbreviated: a script
/// must not break when an option is added.
struct Parser<Context> {
    private var words: ArraySlice<String>
    private var route: Route<Context>
    private var arguments: Arguments = Arguments()
    private var operands: [String] = []

    init(_ words: [String], route: Route<Context>) {
        self.words = words[...]
        self.route = route
    }

    mutating func parse() throws(UsageError) -> Invocation<Context> {
        var takesOptions = true
        while !arguments.has(.help), let word = words.popFirst() {
            if !takesOptions || word == "-" || !word.utf8.starts(with: "-".utf8) {
                try readOperand(word)
            } else if word == "--" {
                takesOptions = false
            } else if word.utf8.starts(with: "--".utf8) {
                try readLong(word.unicodeScalars.dropFirst(2))
            } else {
                try readShorts(word.unicodeScalars.dropFirst())
            }
        }
        if !arguments.has(.help) { try assignOperands() }
        arguments.path = route.path
        return Invocation(route: route, arguments: arguments)
    }

    private mutating func readOperand(_ word: String) throws(UsageError) {
        if route.command.subcommands.isEmpty { operands.append(word) } else { route = try route.entering(word) }
    }

    // Words are cut between scalars, since a value may start with an accent that would join the `=` before it.
    private mutating func readLong(_ text: Substring.UnicodeScalarView) throws(UsageError) {
        let name = String(text.prefix { $0 != "=" })
        guard let option = route.options.first(where: { $0.answers(to: name) }) else {
            throw error(.unknownOption("--" + name, suggestion: suggestion(for: name)))
        }
        try record(option, joined: text.firstIndex(of: "=").map { String(text[$0...].dropFirst()) })
    }

    private mutating func readShorts(_ text: Substring.UnicodeScalarView) throws(UsageError) {
        // `-output` is a typo for `--output`. It does not name a file "utput".
        let whole = String(text.prefix { $0 != "=" })
        if whole.count > 2, let meant = route.options.first(where: { $0.answers(to: whole) }) {
            throw error(.unknownOption("-" + whole, suggestion: meant.spelling))
        }
        var rest: Substring.UnicodeScalarView = text
        while let letter = rest.popFirst() {
            guard let option = route.options.first(where: { $0.short == Character(letter) }) else {
                throw error(.unknownOption("-\(letter)", suggestion: whole.count > 2 ? suggestion(for: whole) : nil))
            }
            if option.value != nil { return try record(option, joined: rest.isEmpty ? nil : String(rest)) }
            try record(option, joined: nil)
        }
    }

    private mutating func record(_ option: Option, joined: String?) throws(UsageError) {
        guard let value = option.value else {
            guard joined == nil else { throw error(.unexpectedValue(option: option.spelling)) }
            arguments.options[option.name] = []
            return
        }
        guard let text = joined ?? takeValue() else { throw error(.missingArgument("a value for \(option.spelling)")) }
        guard value.repeats || !arguments.has(option) else { throw error(.repeatedOption(option.spelling)) }
        try check(text, against: value.kind, name: option.spelling)
        arguments.options[option.name, default: []].append(text)
    }

    /// In `-o --force` the value was forgotten. `--output=--force` still names that file.
    private mutating func takeValue() -> String? {
        guard let word = words.first else { return nil }
        let isOption: Bool = route.options.contains { word == $0.spelling || word == $0.short.map { "-\($0)" } }
        return isOption ? nil : words.popFirst()
    }

    /// Operands are filled from the left, each leaving enough for the required ones after it.
    private mutating func assignOperands() throws(UsageError) {
        let command: Command<Context> = route.command
        guard command.run != nil || command.subcommands.isEmpty else {
            throw error(.missingCommand(choices: command.visibleSubcommands.map(\.name)))
        }
        var rest: ArraySlice<String> = operands[...]
        for (index, operand) in command.operands.enumerated() {
            guard !operand.isRequired || !rest.isEmpty else { throw error(.missingArgument(operand.name)) }
            let reserved: Int = command.operands.dropFirst(index + 1).count(where: \.isRequired)
            let spare: Int = max(operand.isRequired ? 1 : 0, rest.count - reserved)
            let taken: [String] = Array(rest.prefix(operand.repeats ? spare : min(1, spare)))
            for text in taken where operand.checksEncoding {
                try check(text, against: operand.kind, name: operand.name)
            }
            arguments.operands[operand.name] = taken
            rest = rest.dropFirst(taken.count)
        }
        if let extra = rest.first { throw error(.unexpectedOperand(extra)) }
    }

    private func check(_ text: String, against kind: ValueKind, name: String) throws(UsageError) {
        guard Arguments.isUnaltered(text) else { throw error(.notUTF8(text, for: name, kind: kind)) }
        guard case .choice(let choices) = kind, !choices.contains(text) else { return }
        throw error(.badValue(text, for: name, expected: choices.listed(with: "or")))
    }

    private func suggestion(for name: String) -> String? {
        name.nearest(among: route.options.flatMap { [$0.name] + $0.aliases }).map { "--" + $0 }
    }

    private func error(_ reason: UsageError.Reason) -> UsageError { UsageError(reason: reason, path: route.path) }
}

extension String {
    /// Returns the name that this is most likely a typo for: the shortest that it begins, or else one that is a few
    /// keystrokes away.
    func nearest(among names: [String]) -> String? {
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

/// Returns how many insertions, deletions, replacements and swaps of neighbours turn `left` into `right`.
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
