import Platform

/// Colours text for one stream, or leaves it as it is.
package struct Style: Sendable {
    package static let plain: Style = Style(isEnabled: false)

    package let isEnabled: Bool

    package func bold(_ text: DisplayText) -> DisplayText { apply(1, to: text) }
    package func dim(_ text: DisplayText) -> DisplayText { apply(2, to: text) }
    package func red(_ text: DisplayText) -> DisplayText { apply(31, to: text) }
    package func green(_ text: DisplayText) -> DisplayText { apply(32, to: text) }
    package func yellow(_ text: DisplayText) -> DisplayText { apply(33, to: text) }
    package func cyan(_ text: DisplayText) -> DisplayText { apply(36, to: text) }
    package func whiteOnBlack(_ text: DisplayText) -> DisplayText { apply(97, to: apply(40, to: text)) }

    private func apply(_ code: Int, to text: DisplayText) -> DisplayText {
        isEnabled && !text.isEmpty ? "\u{1B}[\(code)m\(text)\u{1B}[0m" : text
    }
}

extension Style {
    /// Colour is for terminals, unless `NO_COLOR` is set or `TERM` is `dumb`.
    init(for file: File, variable: (String) -> String? = ThisProcess.keyword(inVariable:)) {
        self.init(isEnabled: file.isTerminal && variable("NO_COLOR") == nil && variable("TERM") != "dumb")
    }
}
