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
}
