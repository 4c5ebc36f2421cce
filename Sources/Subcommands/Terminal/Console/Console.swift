import Platform
import Primitives

/// Lines of text for standard output or standard error. Nothing is buffered.
package struct Console: Sendable {
    package static let output: Console = Console(.standardOutput)
    package static let error: Console = Console(.standardError)

    private let file: File
    package let style: Style

    package init(_ file: File) {
        self.file = file
        style = Style(for: file)
    }

    /// The number of columns to wrap text to, which is the terminal's width or else 80.
    package var width: Int { file.columns ?? 80 }

    package func line(_ text: DisplayText = "") throws { try lines([text]) }

    /// Writes all the lines in one system call.
    package func lines(_ lines: [DisplayText]) throws {
        let bytes: [UInt8] = Array(lines.map { $0.string + "\n" }.joined().utf8)
        try StatusLine.shared.hidden { try file.write(bytes) }
    }

    /// Writes a JSON document, which escapes its own strings.
    package func json(_ value: JSON) throws { try line(DisplayText(trusted: value.text)) }

    /// Writes a remark, and ignores a failure to do so.
    package func note(_ text: DisplayText = "") { try? line(text) }
}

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
    func whiteOnBlack(_ text: DisplayText) -> DisplayText { apply(97, to: apply(40, to: text)) }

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

/// The last line of a terminal, redrawn in place and hidden while other text is written. Any thread may use it.
final class StatusLine: Sendable {
    static let shared: StatusLine = StatusLine(.standardError)

    private struct State {
        var drawnWidth: Int = 0
        var interruptions: Int = 0
    }

    private let file: File
    private let state: Locked<State> = Locked(State())

    init(_ file: File) { self.file = file }

    /// Shows `text`, which is cut short of the last column: a line that wrapped could not be drawn over.
    func show(_ text: DisplayText) {
        var fitted: Substring = text.string[...]
        let room: Int = (file.columns ?? 80) - 1
        while fitted.displayWidth > room { fitted.removeLast() }
        state.withLock { state in
            guard state.interruptions == 0 else { return }
            try? file.write(Array(("\r" + fitted.padded(to: state.drawnWidth)).utf8))
            state.drawnWidth = max(state.drawnWidth, fitted.displayWidth)
        }
    }

    /// Overwrites the line with spaces, which even a dumb terminal understands.
    func erase() {
        state.withLock { state in
            if state.drawnWidth > 0 { try? file.write(Array("\r\("".padded(to: state.drawnWidth))\r".utf8)) }
            state.drawnWidth = 0
        }
    }

    /// Keeps the line away while `body` writes or asks something.
    func hidden<Result>(_ body: () throws -> Result) rethrows -> Result {
        state.withLock { $0.interruptions += 1 }
        defer { state.withLock { $0.interruptions -= 1 } }
        erase()
        return try body()
    }
}
