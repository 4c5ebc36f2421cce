extension String {
    /// The text with everything spelled out that could command a terminal, reorder what it shows, or hide: `\n`,
    /// `\u{1B}`, `\u{202E}`. Text from a key, a file or a peer goes through this before it is shown.
    package var escapedForDisplay: String {
        guard unicodeScalars.contains(where: \.isUnsafeToDisplay) else { return self }
        var escaped: String = ""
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
    /// Control, format and other invisible characters, apart from the two that choose how an emoji is drawn.
    var isUnsafeToDisplay: Bool {
        if isASCII { return value < 0x20 || value == 0x7F }
        switch properties.generalCategory {
        case .control, .format, .lineSeparator, .paragraphSeparator: return true
        default: return properties.isDefaultIgnorableCodePoint && value != 0xFE0E && value != 0xFE0F
        }
    }
}
