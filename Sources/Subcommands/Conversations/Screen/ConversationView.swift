import Platform
import Primitives
import Terminal

/// Where a chat or a room meets its user. Between two terminals it takes over the screen, and leaves nothing in the
/// scroll-back. Otherwise lines come from standard input, messages go to standard output and notes to standard error.
///
/// It escapes all that it shows. Typed and shown text stays in memory that is wiped; notes and names are strings.
final class ConversationView {
    private var screen: ConversationScreen?
    private var splitter: LineSplitter

    /// The terminal is as it was once `body` has ended, or a signal has ended the process. Notes vanish with the
    /// screen, so say last words after this has returned. `longestLine` is in bytes.
    static func run<Result>(longestLine: Int, _ body: (ConversationView) throws -> Result) throws -> Result {
        let view = ConversationView(longestLine: longestLine)
        defer { view.wipe() }
        guard view.hasScreen else { return try body(view) }
        return try File.standardOutput.withWholeScreen(
            entering: ConversationScreen.entering, leaving: ConversationScreen.leaving
        ) { try body(view) }
    }

    private init(longestLine: Int) {
        splitter = LineSplitter(limit: longestLine)
        guard File.standardInput.isTerminal, File.standardOutput.isTerminal,
            ThisProcess.keyword(inVariable: "TERM") != "dumb"
        else { return }
        screen = ConversationScreen(longestLine: longestLine, style: Console.output.style)
        invalidate()
    }

    var hasScreen: Bool { screen != nil }

    /// When `refresh` next has something to take off the screen.
    var nextExpiry: Duration? { screen?.nextExpiry }

    /// The state of the encryption, always in view on a screen. In a pipe it is not shown.
    func setStatus(_ text: String) { screen?.status = text }

    /// A peer's message, as `NAME: TEXT`. On a screen it stays until `expiry`, by the clock of `refresh`.
    func show(_ text: some ByteString, from name: String, until expiry: Duration? = nil) throws {
        guard screen == nil else { return echo(text, from: name, until: expiry) }
        let escaped = Block(text).escapedForDisplay(tab: [0x09])
        try File.standardOutput.write(Block(joining: [Block("\(DisplayText(name).string): "), escaped, Block("\n")]))
    }

    /// The user's own message, which only a screen shows.
    func echo(_ text: some ByteString, from name: String, until expiry: Duration? = nil) {
        screen?.add(Block(text), from: name, until: expiry)
    }

    /// One line from cypher itself.
    func note(_ text: String, until expiry: Duration? = nil) {
        guard screen != nil else { return Console.error.note(DisplayText(text)) }
        screen?.add(Block(text), from: nil, until: expiry)
    }

    /// A note that ends in a secret, such as an invite.
    func note(_ text: String, secret: some ByteString, until expiry: Duration? = nil) {
        let line = Block(joining: [Block(text), secret])
        screen?.add(line, from: nil, until: expiry)
        if screen == nil { try? File.standardError.write(Block(joining: [line.escapedForDisplay(), Block("\n")])) }
    }

    /// Forgets all that was shown or half typed. The screen follows at the next `refresh`, or when the view ends.
    func wipe() {
        screen?.wipe()
        Block.wipeSpareBuffers()
    }

    /// Reads once from standard input, so call it when that is ready.
    func read() throws -> [ConversationInput] {
        let bytes = try Block(capacity: 16 << 10) { try File.standardInput.read(into: $0) }
        guard screen != nil else { return splitter.split(bytes) }
        return bytes.isEmpty ? [.end] : screen?.type(bytes) ?? []
    }

    /// Has the screen measured and drawn anew, as after a resize or Ctrl-Z.
    func invalidate() {
        screen?.resize(columns: File.standardOutput.columns ?? 80, rows: File.standardOutput.rows ?? 24)
    }

    /// Draws what has changed, and takes off what has expired.
    func refresh(at now: Duration) throws {
        if let bytes = screen?.draw(at: now) { try File.standardOutput.write(bytes) }
    }
}
