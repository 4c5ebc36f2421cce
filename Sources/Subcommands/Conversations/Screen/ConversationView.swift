import Commands
import Glibc
import Messaging
import Networking
import Platform
import Primitives
import Terminal

/// The user interface of a chat or a room. If standard input and output are terminals, it takes over the screen and
/// leaves nothing in the scroll-back. Otherwise lines come from standard input, messages go to standard output and
/// notes to standard error.
///
/// It escapes all that it shows. Typed and shown text stays in memory that is wiped; notes and names are strings.
final class ConversationView {
    /// While this is set, nothing is read from a pipe or a file. A keyboard is always read, so that commands still
    /// work.
    var isPaused: Bool = false

    private let loop: EventLoop
    private let showsQRCode: Bool
    private let printsTimes: Bool
    private var screen: ConversationScreen?
    private var splitter: LineSplitter = LineSplitter(limit: lineLimit)
    private var inputs: [ConversationInput] = []
    private var hasEnded: Bool = false
    private var keyboard: EventLoop.Watch?
    private var signals: EventLoop.Watch?

    /// Restores the terminal once `body` or a signal has ended the view. Notes vanish with the screen, so print a
    /// closing message after this has returned.
    static func run<Result>(on loop: EventLoop, _ settings: TalkSettings, _ body: (ConversationView) throws -> Result)
        throws -> Result
    {
        let view = ConversationView(on: loop, settings)
        defer {
            view.screen?.wipe()
            Block.wipeSpareBuffers()
        }
        guard view.hasScreen else { return try body(view) }
        return try File.standardOutput.withWholeScreen(
            entering: ConversationScreen.entering, leaving: ConversationScreen.leaving
        ) { try body(view) }
    }

    private init(on loop: EventLoop, _ settings: TalkSettings) {
        (self.loop, showsQRCode, printsTimes) = (loop, settings.showsQRCode, settings.printsTimes)
        guard File.standardInput.isTerminal, File.standardOutput.isTerminal,
            ThisProcess.keyword(inVariable: "TERM") != "dumb"
        else { return }
        screen = ConversationScreen(longestLine: lineLimit, style: Console.output.style)
        invalidate()
    }

    var hasScreen: Bool { screen != nil }

    /// Sets the state of the encryption, which a screen always shows and a pipe does not.
    func setStatus(_ text: DisplayText) { screen?.status = text }

    /// Shows a peer's message as `NAME: TEXT`. On a screen it stays until `expiry`, by `MonotonicClock`.
    func show(_ text: Block, from name: DisplayText, until expiry: Duration? = nil) throws {
        guard screen == nil else { return echo(text, from: name, until: expiry) }
        let escaped = text.escapedForDisplay(tab: [0x09])
        let time: String = printsTimes ? Time.now.rfc3339 + " " : ""
        try File.standardOutput.write(Block(joining: [Block("\(time)\(name.string): "), escaped, Block("\n")]))
    }

    /// Shows the user's own message, but only on a screen.
    func echo(_ text: Block, from name: DisplayText, until expiry: Duration? = nil) {
        screen?.add(text, from: "\(Time.now.localClock) \(name)", until: expiry)
    }

    /// Shows one line from cypher itself.
    func note(_ text: DisplayText, until expiry: Duration? = nil) {
        guard screen != nil else { return Console.error.note(text) }
        screen?.add(Block(text.string), from: nil, until: expiry)
    }

    /// Shows the invite. It also goes to standard error if that is not the screen, so that a script can pass it on.
    func show(_ invite: Invite, until expiry: Duration? = nil) throws {
        let line = Block("invite: " + (try invite.revealed()))
        let code: QRCode? = showsQRCode ? try QRCode(invite.revealed()) : nil
        // The text comes last, so that it stays in a window that is too small for the code.
        if let code { screen?.add(code: code.lines(.plain), until: expiry) }
        screen?.add(line, from: nil, until: expiry)
        if !hasScreen {
            try? File.standardError.write(Block(joining: [line.escapedForDisplay(), Block("\n")]))
        } else if !File.standardError.isTerminal {
            try File.standardError.write(Block(joining: [line, Block("\n")]))
        }
        guard let code else { return }
        guard hasScreen else { return try Console.error.lines(code.lines(Console.error.style)) }
        let columns: Int = max(code.width, File.standardOutput.columns ?? 80)
        let textRows: Int = Transcript.Entry(speaker: nil, text: line, expiry: nil).rows(columns: columns).count
        // The footer takes two rows, and the notes after the invite up to three.
        let rows: Int = code.lines(.plain).count + textRows + 5
        guard code.width > File.standardOutput.columns ?? 80 || rows > File.standardOutput.rows ?? 24 else { return }
        note("enlarge the window to \(columns) columns and \(rows) rows to scan the code", until: expiry)
    }

    /// Has the loop watch standard input, and the signals after which the screen must be drawn anew.
    func startWatching() throws {
        keyboard = EventLoop.Watch(.standardInput, on: loop) { [weak self] _ in try self?.read() }
        guard hasScreen else { return }
        signals = try .signals([SIGWINCH, SIGCONT], on: loop) { [weak self] _ in self?.invalidate() }
    }

    /// Draws what has changed, turns the loop once, and returns what the user has entered. Nothing follows `.end`.
    func turn(until deadline: Duration) throws -> [ConversationInput] {
        if let bytes = screen?.draw(at: MonotonicClock.now) { try File.standardOutput.write(bytes) }
        try keyboard?.wait(for: hasEnded || isPaused && !File.standardInput.isTerminal ? [] : .reading)
        try loop.turn(until: min(deadline, screen?.nextExpiry ?? deadline))
        // Whoever else turns the loop must not take input that nobody would get.
        try keyboard?.wait(for: [])
        defer { inputs = [] }
        hasEnded = hasEnded || inputs.contains(.end)
        return inputs
    }

    private func read() throws {
        let bytes = try Block(capacity: 16 << 10) { try File.standardInput.read(into: $0) }
        inputs += hasScreen && bytes.isEmpty ? [.end] : screen?.type(bytes) ?? splitter.split(bytes)
    }

    /// Has the screen measured and drawn anew, as after a resize or Ctrl-Z.
    private func invalidate() {
        screen?.resize(columns: File.standardOutput.columns ?? 80, rows: File.standardOutput.rows ?? 24)
    }
}

extension Time {
    /// The hour and the minute in the user's time zone, as in `14:05`.
    fileprivate var localClock: String {
        var (time, fields) = (seconds, tm())
        localtime_r(&time, &fields)
        return [fields.tm_hour, fields.tm_min].map { String(100 + $0).dropFirst() }.joined(separator: ":")
    }
}

/// Cuts piped input into lines, however it arrives.
struct LineSplitter {
    private let limit: Int
    /// The unfinished line, or nil within a line that is already too long.
    private var partial: Block? = []

    init(limit: Int) { self.limit = limit }

    /// Empty `bytes` mean the end of the input, where a last line needs no line ending.
    mutating func split(_ bytes: Block) -> [ConversationInput] {
        guard !bytes.isEmpty else { return (partial?.isEmpty == true ? [] : [endLine()]) + [.end] }
        var lines: [ConversationInput] = []
        var rest: Block = bytes
        while let end = rest.position(of: 0x0A) {
            extend(by: rest.prefix(end))
            lines.append(endLine())
            rest = rest.dropFirst(end + 1)
        }
        extend(by: rest)
        return lines
    }

    /// The limit leaves room for one more byte, which may be a carriage return.
    private mutating func extend(by bytes: Block) {
        partial = partial.flatMap { $0.count + bytes.count - 1 <= limit ? Block(joining: [$0, bytes]) : nil }
    }

    private mutating func endLine() -> ConversationInput {
        defer { partial = [] }
        guard let line = partial?.dropLast(partial?.last == 0x0D ? 1 : 0), line.count <= limit else { return .tooLong }
        return .line(SecretBytes(line))
    }
}
