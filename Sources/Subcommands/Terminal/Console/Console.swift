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

/// Passes a source on, and shows how far long work has come: bytes, rate and time left. Work that takes less than
/// half a second shows nothing. One thread may read while another calls `stop`.
package final class Progress: Source {
    private static let delay: Duration = .milliseconds(500)
    private static let interval: Duration = .milliseconds(200)

    private let source: any Source
    private let label: DisplayText
    private let total: Int?
    private let line: StatusLine
    private let now: () -> Duration
    private var started: Duration?
    private var nextDrawing: Duration = Progress.delay
    private var done: Int = 0
    private let isShown: Locked<Bool>

    /// Shows nothing unless standard error is a terminal, nor while the input is being typed.
    package convenience init(_ source: FileSource, label: DisplayText) {
        self.init(
            source, label: label, total: source.size, isShown: File.standardError.isTerminal && !source.file.isTerminal)
    }

    init(
        _ source: any Source, label: DisplayText, total: Int?, isShown: Bool, line: StatusLine = .shared,
        now: @escaping () -> Duration = { MonotonicClock.now }
    ) {
        self.source = source
        self.label = label
        self.total = total
        self.isShown = Locked(isShown)
        self.line = line
        self.now = now
    }

    deinit { stop() }

    package func next() throws -> Block? {
        var block: Block?
        defer { if let block { advance(by: block.count) } else { stop() } }
        block = try source.next()
        return block
    }

    /// Erases the line for good. The source's end or error does so too; call this when a later stage fails.
    package func stop() {
        isShown.withLock { isShown in
            if isShown { line.erase() }
            isShown = false
        }
    }

    private func advance(by count: Int) {
        done += count
        isShown.withLock { isShown in
            guard isShown else { return }
            let moment: Duration = now()
            let elapsed: Duration = moment - (started ?? moment)
            started = started ?? moment
            guard elapsed >= nextDrawing else { return }
            nextDrawing = elapsed + Self.interval
            line.show(report(after: elapsed / .seconds(1)))
        }
    }

    private func report(after seconds: Double) -> DisplayText {
        let rate = Double(done) / seconds
        let speed = "\(ByteCount(Int(rate)))/s"
        guard let total, total >= done else { return "\(label)  \(ByteCount(done))  \(speed)" }
        let percent = Int(Double(done) / Double(total) * 100)
        let left: String = Self.clockTime(Int(min(Double(total - done) / rate, 1e9).rounded(.up)))
        return "\(label)  \(ByteCount(done)) of \(ByteCount(total)) (\(percent)%)  \(speed)  \(left) left"
    }

    /// Formats a duration as `0:07` or `1:02:03`.
    private static func clockTime(_ seconds: Int) -> String {
        func field(_ number: Int) -> String { number < 10 ? ":0\(number)" : ":\(number)" }
        let front: String = seconds < 3600 ? "\(seconds / 60)" : "\(seconds / 3600)" + field(seconds / 60 % 60)
        return front + field(seconds % 60)
    }
}
