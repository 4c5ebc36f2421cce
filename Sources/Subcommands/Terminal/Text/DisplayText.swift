/// Text that is safe to show on a terminal. It is the only text that `Console`, `Prompt`, `Table` and `Style` take.
///
/// The literal parts of a string literal are trusted. Everything else is escaped on the way in, so text from a key, a
/// file or a peer cannot be printed raw. A `DisplayText` that is interpolated into another stays as it is.
package struct DisplayText: Equatable, Sendable {
    /// The characters as they are written, with any sequences that `Style` has added.
    package private(set) var string: String

    /// Escapes `text`.
    package init(_ text: String) { string = text.escapedForDisplay }

    /// Takes text that this module has composed from parts that are already safe.
    init(trusted text: String) { string = text }

    package var isEmpty: Bool { string.isEmpty }

    /// Returns the text with spaces after it to fill `width` columns.
    package func padded(to width: Int) -> DisplayText { DisplayText(trusted: string.padded(to: width)) }

    /// Returns the words in lines of at most `width` columns.
    package func wrapped(to width: Int) -> [DisplayText] { string.wrapped(to: width).map(DisplayText.init(trusted:)) }

    package static func + (left: DisplayText, right: DisplayText) -> DisplayText {
        DisplayText(trusted: left.string + right.string)
    }
}

extension DisplayText: ExpressibleByStringInterpolation {
    package struct StringInterpolation: StringInterpolationProtocol {
        fileprivate var string: String = ""

        package init(literalCapacity: Int, interpolationCount: Int) { string.reserveCapacity(literalCapacity) }

        package mutating func appendLiteral(_ literal: StaticString) { string += literal.description }
        package mutating func appendInterpolation(_ text: DisplayText) { string += text.string }
        package mutating func appendInterpolation(_ value: some Any) { string += "\(value)".escapedForDisplay }

        /// Spares the common case the run-time search for a conformance that the overload above makes.
        package mutating func appendInterpolation(_ value: some CustomStringConvertible) {
            string += value.description.escapedForDisplay
        }
    }

    /// The literal is a `StaticString`, so that no text that arrives at run time can pass for one.
    package init(stringLiteral literal: StaticString) { string = literal.description }

    package init(stringInterpolation: StringInterpolation) { string = stringInterpolation.string }
}

extension DefaultStringInterpolation {
    /// Makes the compiler refuse this mistake, since the styles in the string would be escaped when it is shown.
    @available(*, deprecated, message: "make the enclosing literal a DisplayText")
    package mutating func appendInterpolation(_ text: DisplayText) { appendLiteral(text.string) }
}

extension [DisplayText] {
    package func joined(separator: DisplayText) -> DisplayText {
        DisplayText(trusted: map(\.string).joined(separator: separator.string))
    }
}

extension String {
    /// The text with everything spelled out that could command a terminal, reorder what it shows, or hide: `\n`,
    /// `\u{1B}`, `\u{202E}`.
    var escapedForDisplay: String {
        guard unicodeScalars.contains(where: \.isUnsafeToDisplay) else { return self }
        var escaped = ""
        for scalar in unicodeScalars {
            switch scalar {
            case "\n": escaped += "\\n"
            case "\r": escaped += "\\r"
            case "\t": escaped += "\\t"
            case _ where scalar.isUnsafeToDisplay: escaped += "\\u{\(String(scalar.value, radix: 16, uppercase: true))}"
            default: escaped.unicodeScalars.append(scalar)
            }
        }
        return escaped
    }
}

extension Unicode.Scalar {
    /// Whether this is a control, format or other invisible character. The two that choose how an emoji is drawn are
    /// safe.
    package var isUnsafeToDisplay: Bool {
        if isASCII { return value < 0x20 || value == 0x7F }
        switch properties.generalCategory {
        case .control, .format, .lineSeparator, .paragraphSeparator: return true
        default: return properties.isDefaultIgnorableCodePoint && value != 0xFE0E && value != 0xFE0F
        }
    }

    /// The main blocks that Unicode Standard Annex 11 calls wide or fullwidth.
    private static let wideRanges: [ClosedRange<UInt32>] = [
        0x1100...0x115F, 0x2329...0x232A, 0x2E80...0x303E, 0x3041...0x4DBF, 0x4E00...0xA4CF, 0xA960...0xA97F,
        0xAC00...0xD7A3, 0xF900...0xFAFF, 0xFE10...0xFE19, 0xFE30...0xFE6F, 0xFF01...0xFF60, 0xFFE0...0xFFE6,
        0x16FE0...0x18D7F, 0x1AFF0...0x1B2FF, 0x1F200...0x1F2FF, 0x20000...0x3FFFD,
    ]

    package var displayWidth: Int {
        if isASCII { return isUnsafeToDisplay ? 0 : 1 }
        switch value {
        case 0x1160...0x11FF: return 0  // The vowel and the end of a Hangul syllable join its start.
        case 0x1F1E6...0x1F1FF: return 1  // Half a flag.
        default: break
        }
        switch properties.generalCategory {
        case .nonspacingMark, .enclosingMark, .format, .control: return 0
        default: return properties.isEmojiPresentation || Self.wideRanges.contains { $0.contains(value) } ? 2 : 1
        }
    }
}

extension StringProtocol {
    /// How many columns a terminal gives the text. The sequences that `Style` adds take none.
    package var displayWidth: Int {
        var width = 0
        var isInStyle = false
        for scalar in unicodeScalars {
            if isInStyle || scalar == "\u{1B}" { isInStyle = scalar != "m" } else { width += scalar.displayWidth }
        }
        return width
    }

    /// Returns the text with spaces after it to fill `width` columns.
    package func padded(to width: Int) -> String {
        String(self) + String(repeating: " ", count: Swift.max(0, width - displayWidth))
    }

    /// Returns the words in lines of at most `width` columns. A longer word, such as a fingerprint, is never broken.
    package func wrapped(to width: Int) -> [String] {
        var lines: [String] = []
        var used = 0
        for word in split(whereSeparator: { $0 == " " || $0 == "\n" }) {
            let needed: Int = word.displayWidth
            if !lines.isEmpty, used + 1 + needed <= width {
                lines[lines.count - 1] += " \(word)"
                used += 1 + needed
            } else {
                lines.append(String(word))
                used = needed
            }
        }
        return lines
    }
}

/// Rows whose columns line up. Cells may be styled.
package struct Table {
    private var rows: [[DisplayText]]

    package init(_ rows: [[DisplayText]] = []) { self.rows = rows }

    package mutating func add(_ cells: DisplayText...) { rows.append(cells) }

    /// Returns the rows with two spaces between the columns. No line ends in a space.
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

extension Int {
    /// Returns the number with its noun: `1 key`, `2 keys`.
    package func counting(_ noun: String) -> String { "\(self) \(noun)\(self == 1 ? "" : "s")" }
}

extension [String] {
    /// Joins the items as in a sentence: `a, b or c`.
    package func listed(with conjunction: String) -> String {
        guard count > 1, let last else { return first ?? "" }
        return "\(dropLast().joined(separator: ", ")) \(conjunction) \(last)"
    }
}
