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

    /// The columns to wrap text to: the terminal's, else 80.
    package var width: Int { file.columns ?? 80 }

    package func line(_ text: DisplayText = "") throws { try lines([text]) }

    /// Writes them all at once.
    package func lines(_ lines: [DisplayText]) throws {
        let bytes: [UInt8] = Array(lines.map { $0.string + "\n" }.joined().utf8)
        try StatusLine.shared.hidden { try file.write(bytes) }
    }

    /// Writes a JSON document, which escapes its own strings.
    package func json(_ value: JSON) throws { try line(DisplayText(trusted: value.text)) }

    /// A remark whose loss is no reason to fail.
    package func note(_ text: DisplayText = "") { try? line(text) }
}
